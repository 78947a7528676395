//! `cargo nvcc cache`.

use crate::builds::Selection;
use crate::{Answer, share};
use anyhow::Result;
use nvcc_build::internal::{self, Downloads, Store, Usage, folder_size, show_size};
use serde_json::{Value, json};
use std::path::PathBuf;
use std::time::Duration;

const A_MONTH: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// Show, shrink or share the cache of compiled code
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cargo nvcc cache info
  cargo nvcc cache prune --size 500M
  cargo nvcc cache clean --toolkits
  cargo nvcc cache export kernels.pack
  cargo nvcc cache import kernels.pack")]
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
        /// Also remove the fetched dependencies and prebuilt files that no build has asked for in 30 days
        #[arg(long)]
        dependencies: bool,
    },
    /// Remove all entries. Safe beside a build
    Clean {
        /// Remove the fetched toolkits and added libraries too. A build that is using one will fail
        #[arg(long)]
        toolkits: bool,
        /// Remove the fetched dependencies and prebuilt files too. A build that is using one will fail
        #[arg(long)]
        dependencies: bool,
    },
    /// Write the results that the last build needs into one file, a pack
    Export {
        /// The pack to write
        file: PathBuf,
        #[command(flatten)]
        selection: Selection,
    },
    /// Add a pack's results to the cache. It is compiled code: trust it as you would a build script
    Import {
        /// The pack to read
        file: PathBuf,
    },
}

fn size(text: &str) -> Result<u64, &'static str> {
    internal::parse_size(text).ok_or("give a number and a unit, such as 8G or 512M")
}

pub fn run(args: Args) -> Result<Answer> {
    match args.action.unwrap_or(Action::Info) {
        Action::Info => Ok(info(&Store::open()?)),
        Action::Prune { size, dependencies } => {
            shrink(size, false, dependencies.then_some(A_MONTH))
        }
        Action::Clean { toolkits, dependencies } => {
            shrink(Some(0), toolkits, dependencies.then_some(Duration::ZERO))
        }
        Action::Export { file, selection } => share::export(&file, &selection),
        Action::Import { file } => share::import(&file, &Store::open()?),
    }
}

/// With no size, the cache shrinks to its cap. Dependencies go if they are `unused_for` that long.
fn shrink(size: Option<u64>, with_toolkits: bool, unused_for: Option<Duration>) -> Result<Answer> {
    let store = Store::open()?;
    let limit = size.unwrap_or(store.cap);
    let (freed, remaining) = store.prune(limit);
    let downloads = Downloads::in_home(&store.home);
    let toolkits = if with_toolkits { downloads.remove_toolkits()? } else { Vec::new() };
    let mut text = format!("Removed {}; {} remain\n", show_size(freed), show_size(remaining));
    for toolkit in &toolkits {
        text += &format!("Removed the toolkit {}\n", toolkit.display());
    }
    let trees =
        unused_for.map(|age| downloads.remove_dependencies(age)).transpose()?.unwrap_or_default();
    for tree in &trees {
        text += &format!("Removed the dependency {}\n", tree.display());
    }
    let json = json!({
        "removed_dependencies": trees.iter().map(|it| it.to_string_lossy()).collect::<Value>(),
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
    let mut list = |kind: &str, folders: Vec<PathBuf>| -> Value {
        let describe = |folder: &PathBuf| {
            let bytes = folder_size(folder);
            text += &format!("{kind}: {} ({})\n", folder.display(), show_size(bytes));
            json!({ "folder": folder.to_string_lossy(), "bytes": bytes })
        };
        folders.iter().map(describe).collect()
    };
    let downloads = Downloads::in_home(&store.home);
    let json = json!({
        "folder": store.home.to_string_lossy(),
        "enabled": store.is_on,
        "entries": entries,
        "bytes": bytes,
        "max_bytes": store.cap,
        "toolkits": list("toolkit", downloads.toolkits()),
        "libraries": list("library", downloads.libraries()),
        "dependencies": list("dependency", downloads.dependencies()),
    });
    Answer::new(text, json)
}
