//! A compiler's message in the JSON of `cargo check --message-format json`, which editors read.

use crate::builds::Workspace;
use nvcc_build::internal::Message;
use serde_json::{Value, json};
use std::path::Path;

/// Cargo's description of the package in this folder. One outside the workspace gets a stand-in.
pub fn package(workspace: Option<&Workspace>, directory: &Path) -> Value {
    let manifest = directory.join("Cargo.toml");
    let is_it = |package: &&Value| {
        let path = Path::new(package["manifest_path"].as_str().unwrap_or_default());
        path.canonicalize().is_ok_and(|path| path == manifest)
    };
    let member = workspace.and_then(|workspace| workspace.packages.iter().find(is_it));
    member.cloned().unwrap_or_else(|| {
        let script = json!({
            "kind": ["custom-build"],
            "crate_types": ["bin"],
            "name": "build-script-build",
            "src_path": directory.join("build.rs").to_string_lossy(),
        });
        json!({
            "id": format!("path+file://{}", directory.display()),
            "manifest_path": manifest.to_string_lossy(),
            "targets": [script],
        })
    })
}

pub fn level(message: &Message) -> &'static str {
    if message.is_error { "error" } else { "warning" }
}

/// It is charged to the package's build script. `file` is the message's, as an absolute path.
pub fn diagnostic(package: &Value, message: &Message, file: &Path) -> Value {
    let mut targets = package["targets"].as_array().into_iter().flatten();
    let script = targets.find(|target| target["kind"][0] == "custom-build");
    json!({
        "reason": "compiler-message",
        "package_id": package["id"],
        "manifest_path": package["manifest_path"],
        "target": script.unwrap_or(&package["targets"][0]),
        "message": {
            "$message_type": "diagnostic",
            "level": level(message),
            "message": message.text,
            "code": null,
            "spans": [span(message, file)],
            "children": [],
            "rendered": format!("{}\n", message.whole),
        },
    })
}

/// From the column, or else from the line's first word, to the line's end.
fn span(message: &Message, file: &Path) -> Value {
    let source = std::fs::read(file).unwrap_or_default();
    let mut lines = source.split_inclusive(|byte| *byte == b'\n');
    let above = lines.by_ref().take(message.line.saturating_sub(1) as usize);
    let offset: usize = above.map(<[u8]>::len).sum();
    let line = String::from_utf8_lossy(lines.next().unwrap_or_default().trim_ascii_end());
    let length = line.chars().count();
    let indent = line.chars().take_while(|character| character.is_whitespace()).count();
    let start = message.column.map_or(indent, |it| it.saturating_sub(1) as usize).min(length);
    let skipped: usize = line.chars().take(start).map(char::len_utf8).sum();
    json!({
        "file_name": message.file.to_string_lossy(),
        "byte_start": offset + skipped,
        "byte_end": offset + line.len(),
        "line_start": message.line.max(1),
        "line_end": message.line.max(1),
        "column_start": start + 1,
        "column_end": length + 1,
        "is_primary": true,
        "text": [{ "text": line, "highlight_start": start + 1, "highlight_end": length + 1 }],
        "label": null,
        "suggested_replacement": null,
        "suggestion_applicability": null,
        "expansion": null,
    })
}
