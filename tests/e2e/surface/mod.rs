//! The snapshots of the public surface that need a toolkit. They are in `tests/api/e2e`. To accept a
//! change, run these tests with `UPDATE_EXPECT=1`.

mod cli;
mod generated;

use crate::support::tools;
use std::io::Write;
use std::process::{Command, Stdio};

#[track_caller]
fn assert_snapshot(name: &str, text: &str) {
    let file = tools::repository().join("tests/api/e2e").join(name);
    if std::env::var_os("UPDATE_EXPECT").is_some() {
        std::fs::write(&file, text).unwrap();
    }
    if std::fs::read_to_string(&file).unwrap() == text {
        return;
    }
    let mut diff = Command::new("diff");
    diff.arg("-u").arg(&file).arg("-").stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut diff = diff.spawn().unwrap();
    diff.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let changes = String::from_utf8(diff.wait_with_output().unwrap().stdout).unwrap();
    panic!("{name} has changed; UPDATE_EXPECT=1 accepts that\n{changes}");
}
