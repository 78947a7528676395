//! `cargo nvcc cache`.

use crate::Answer;
use anyhow::Result;
use nvcc_build::internal::{self, Store, Usage, folder_size, show_size};
use serde_json::{Value, json};

/// Show or shrink the cache of compiled code
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cargo nvcc cache info
  cargo nvcc cache prune --size 500M
  cargo nvcc cache clean --toolkits")]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show where it is and what it holds (the default)
    Info,
    /// Remove the entries that were used longest ago. Safe beside a build
    Prune {
        /// What may remain, such as 500M [default: NVCC_BUILD_CACHE_SIZE, or 5G]
        #[arg(long, value_parser = size)]
        size: Option<u64>,
    },
    /// Remove all entries. Safe beside a build
    Clean {
        /// Remove the fetched toolkits and added libraries too. A build that is using one will fail
        #[arg(long)]
        toolkits: bool,
    },
}

fn size(text: &str) -> Result<u64, &'static str> {
    internal::parse_size(text).ok_or("give a number and a unit, such as 8G or 512M")
}

pub fn run(args: Args) -> Result<Answer> {
    let store = Store::open()?;
    let (limit, with_toolkits) = match args.action.unwrap_or(Action::Info) {
        Action::Info => return Ok(info(&store)),
        Action::Prune { size } => (size.unwrap_or(store.cap), false),
        Action::Clean { toolkits } => (0, toolkits),
    };
    let before = store.usage();
    // An entry that a build evicts at the same moment counts as remaining, until a second look.
    let remaining = match store.prune(limit) {
        over if over > limit => store.prune(limit),
        within => within,
    };
    let freed = before.bytes.saturating_sub(remaining);
    let toolkits = if with_toolkits { store.toolkits() } else { Vec::new() };
    if with_toolkits {
        store.remove_toolkits()?;
    }
    let mut text = format!("Removed {}; {} remain\n", show_size(freed), show_size(remaining));
    for toolkit in &toolkits {
        text += &format!("Removed the toolkit {}\n", toolkit.display());
    }
    let json = json!({
        "removed_bytes": freed,
        "bytes": remaining,
        "removed_toolkits": toolkits.iter().map(|it| it.to_string_lossy()).collect::<Value>(),
    });
    let failure = (remaining > limit).then(|| {
        format!("some entries cannot be removed\n  help: check who owns {}", store.home.display())
    });
    Ok(Answer { text, json, failure })
}

fn info(store: &Store) -> Answer {
    let Usage { entries, bytes } = store.usage();
    let mut text = format!("folder: {}\nentries: {entries}\n", store.home.display());
    text += &format!("size: {} of at most {}\n", show_size(bytes), show_size(store.cap));
    if !store.is_on {
        text += "Builds do not use it, since NVCC_BUILD_CACHE is off.\n";
    }
    let mut toolkits = Vec::new();
    for folder in store.toolkits() {
        let bytes = folder_size(&folder);
        text += &format!("toolkit: {} ({})\n", folder.display(), show_size(bytes));
        toolkits.push(json!({ "folder": folder.to_string_lossy(), "bytes": bytes }));
    }
    let json = json!({
        "folder": store.home.to_string_lossy(),
        "enabled": store.is_on,
        "entries": entries,
        "bytes": bytes,
        "max_bytes": store.cap,
        "toolkits": toolkits,
    });
    Answer::new(text, json)
}
