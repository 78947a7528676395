//! Gets a file of a prebuilt folder that its package leaves out, with the user's curl.
//!
//! The manifest in the package gives each file's size and hash, so no server has to be trusted.

use super::download::{Download, ENDING_OF_A_FILE, Starter, WRONG_HASH, touch, without_password};
use crate::base::{Cargo, Cmd, Digest, Error, Result, fs};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::process::Stdio;

pub(super) const AREA: &str = "prebuilt";
const VARIABLE: &str = "NVCC_BUILD_PREBUILT_URL";

const OPTIONS_OF_CURL: [&str; 3] = [
    "--silent --show-error --fail --location --globoff --no-include",
    "--proto =http,https --proto-redir =http,https",
    // A server that stalls must not hold the build, which can compile instead.
    "--connect-timeout 20 --speed-limit 1024 --speed-time 30",
];

/// Refuses what cannot be the value of `prebuilt_url`.
pub(crate) fn check_url(url: &str) -> Result<()> {
    let is_bad = |character: char| character.is_whitespace() || "?#".contains(character);
    if is_on_a_server(url) && !url.contains(is_bad) || url.starts_with("file://") {
        return Ok(());
    }
    Err(Error::invalid(format!("`prebuilt_url({:?})` names no folder on a server", without_password(url)))
        .help("start it with https://, and leave out blanks, `?` and `#`: each file's name is added to it"))
}

/// Returns a file that has this size and hash, for the caller to copy. `name` is its path below
/// the prebuilt folder, and so below the URL.
pub(crate) fn provide(
    cargo: &Cargo,
    script_url: Option<&str>,
    name: &str,
    size: u64,
    digest: Digest,
) -> Result<PathBuf> {
    let download = Download {
        cargo,
        starter: Starter::Build,
        area: AREA,
        what: format!("the prebuilt file {name}"),
        instead: format!("set {VARIABLE} to a mirror, or to a folder that holds the file"),
    };
    let is_right = |file: &Path| {
        file.metadata().is_ok_and(|it| it.is_file() && it.len() == size)
            && Digest::of_file(file).is_ok_and(|found| found == digest)
    };
    let check = |file: PathBuf, origin: &str| {
        if is_right(&file) {
            return Ok(file);
        }
        let help = "check that the files there are those of this version of the crate";
        Err(download.failure(WRONG_HASH, help).note(format!("it came from {origin}")))
    };

    let mirror = cargo.path(VARIABLE)?;
    let Some(place) = mirror.as_deref().and_then(Path::to_str).or(script_url) else {
        let reason = "the package lacks it, and the script has no `prebuilt_url(..)`";
        return Err(download.failure(reason, "restore the file"));
    };
    if !is_on_a_server(place) {
        let file = Path::new(place.trim_start_matches("file://")).join(name);
        let shown = without_password(&file.to_string_lossy());
        if !file.is_file() {
            let help = "name a folder by its whole path, or a server with https://";
            return Err(download.failure(&format!("there is no file {shown}"), help));
        }
        return check(file, &shown);
    }

    let url = format!("{}/{name}", place.trim_end_matches('/'));
    let kept = download.home()?.join(AREA).join(format!("{digest}{ENDING_OF_A_FILE}"));
    let fill = |side: &Path| check(download.curl(&url, size, side)?, &without_password(&url));
    download.install(&kept, &|| is_right(&kept), &fill)?;
    touch(&kept);
    Ok(kept)
}

fn is_on_a_server(place: &str) -> bool {
    let scheme = place.split_once("://").unwrap_or_default().0;
    scheme.eq_ignore_ascii_case("https") || scheme.eq_ignore_ascii_case("http")
}

impl Download<'_> {
    /// Returns the file in `side` that holds the answer, cut off one byte after `size`.
    fn curl(&self, url: &str, size: u64, side: &Path) -> Result<PathBuf> {
        let program = self.cargo.find_program("curl");
        let program = program.ok_or_else(|| self.failure("curl is missing", "install curl"))?;
        let curl = Cmd::new(program).args(OPTIONS_OF_CURL.join(" ").split(' '));
        // Many a `.curlrc` has curl print a line end after each answer.
        let curl = curl.option("--write-out", "").option("--url", url).cwd(side);
        let (answer, log) = (side.join("answer"), side.join("log"));
        let is_done = save_output(&curl, size, &answer, &log).map_err(|cause| {
            self.failure(&cause.to_string(), "check curl, and the disk's space")
        })?;
        if is_done {
            return Ok(answer);
        }
        let said = String::from_utf8_lossy(&fs::read(&log)?).into_owned();
        let reason =
            said.lines().rfind(|line| line.starts_with("curl: (")).unwrap_or("curl failed");
        let error = self.failure(reason, "check the network, and curl's proxy and certificates");
        Err(error.note(format!("URL: {}", without_password(url))))
    }
}

/// Returns whether curl succeeded, or was stopped past the `limit`. Before 8.4, its own
/// `--max-filesize` does not stop an answer whose length the server has not told.
fn save_output(curl: &Cmd, limit: u64, answer: &Path, log: &Path) -> io::Result<bool> {
    let mut file = File::create(answer)?;
    let mut child = curl.to_command().stdout(Stdio::piped()).stderr(File::create(log)?).spawn()?;
    let output = child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?;
    let length = io::copy(&mut output.take(limit.saturating_add(1)), &mut file);
    if !length.as_ref().is_ok_and(|length| *length <= limit) {
        let _ = child.kill();
    }
    let status = child.wait()?;
    Ok(length? > limit || status.success())
}
