//! `cargo nvcc fetch`.

use crate::Answer;
use anyhow::Result;
use indicatif::{ProgressBar, ProgressStyle};
use nvcc_build::internal;
use serde_json::{Value, json};
use std::cell::Cell;
use std::io::Write;
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::Duration;

/// Download a CUDA toolkit and its libraries, for builds on a machine that has none
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cargo nvcc fetch
  cargo nvcc fetch 13.1
  cargo nvcc fetch --lib cublas,nvtx")]
pub struct Args {
    /// A release such as 13.1 or 13.1.1, by pip, or 12.9, by conda, mamba or micromamba [default: the one that a build would fetch]
    version: Option<String>,
    /// Libraries of that release to download too, such as cublas, curand or nvtx
    #[arg(long = "lib", value_name = "NAME", value_delimiter = ',')]
    libraries: Vec<String>,
}

pub fn run(args: Args) -> Result<Answer> {
    let downloaded = Cell::new(false);
    let (toolkit, libraries) = std::thread::scope(|scope| {
        let (sender, receiver) = channel();
        scope.spawn(move || show_progress(&receiver));
        internal::fetch(args.version.as_deref(), &args.libraries, &|title, folder| {
            downloaded.set(downloaded.get() || title.starts_with("CUDA "));
            let _ = writeln!(
                std::io::stderr(),
                "Fetching {title}. NVIDIA's licence applies: \
                 https://docs.nvidia.com/cuda/eula/"
            );
            let _ = sender.send(folder.to_owned());
        })
    })?;

    let downloaded = downloaded.get();
    let (version, root) = (toolkit.version(), toolkit.root().display());
    let mut text = match downloaded {
        true => format!("Fetched CUDA {version} into {root}\n"),
        false => format!("CUDA {version} is already in {root}\n"),
    };
    for (name, folder) in args.libraries.iter().zip(&libraries) {
        text += &format!("{name} is in {}\n", folder.display());
    }
    let used = internal::installed_toolkit();
    let is_used = used.as_ref().is_ok_and(|used| used.root() == toolkit.root());
    if let Err(error) = &used {
        text += &format!("Builds do not use it: {}.", internal::message(error));
    } else if !is_used {
        text += "Builds find another toolkit first. To use this one, set CUDA_HOME to its folder.";
    }
    let json = json!({
        "version": version.to_string(),
        "root": root.to_string(),
        "downloaded": downloaded,
        "used_by_builds": is_used,
        "libraries": libraries.iter().map(|it| it.to_string_lossy()).collect::<Value>(),
    });
    Ok(Answer::new(text, json))
}

/// pip tells no progress to a pipe, so this watches its folder grow until the sender is dropped.
fn show_progress(receiver: &Receiver<PathBuf>) {
    let Ok(mut folder) = receiver.recv() else {
        return;
    };
    let style =
        ProgressStyle::with_template("{spinner} {bytes} downloaded and unpacked, {elapsed}");
    let bar = ProgressBar::new_spinner().with_style(style.expect("the template is valid"));
    loop {
        match receiver.recv_timeout(Duration::from_millis(250)) {
            Ok(next) => {
                folder = next;
                bar.reset();
            }
            Err(RecvTimeoutError::Timeout) if bar.is_hidden() => {}
            Err(RecvTimeoutError::Timeout) => {
                bar.set_position(internal::folder_size(&folder).max(bar.position()));
                bar.tick();
            }
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    bar.finish_and_clear();
}
