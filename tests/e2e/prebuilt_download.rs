//! The files of a prebuilt folder come from a server.

use crate::compatibility::products::cli_json;
use crate::support::{KERNEL, Project, Run, files_below, run, tools};
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::{Arc, Mutex};

#[derive(Clone, Copy, Debug)]
enum Answer {
    Right,
    NotFound,
    OtherBytes,
    CutShort,
    /// It tells no length, and never ends.
    Endless,
    /// It sends half, and then waits for the client to go.
    Stalled,
    RedirectToTheDisk,
}

/// Serves one file on loopback, behind a redirect as GitHub's releases do.
struct Server {
    url: String,
    answer: Arc<Mutex<Answer>>,
    /// The paths that were asked for before a redirect.
    requests: Arc<Mutex<Vec<String>>>,
}

impl Server {
    fn start(file: PathBuf) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://me:secret@{}/v1/", listener.local_addr().unwrap());
        let (answer, requests) = (Arc::new(Mutex::new(Answer::Right)), Arc::default());
        let server = Self { url, answer: answer.clone(), requests: Arc::clone(&requests) };
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (answer, file) = (*answer.lock().unwrap(), file.clone());
                let requests = Arc::clone(&requests);
                std::thread::spawn(move || serve(client, answer, &file, &requests));
            }
        });
        server
    }

    fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

fn serve(
    mut client: TcpStream,
    answer: Answer,
    file: &std::path::Path,
    requests: &Mutex<Vec<String>>,
) -> std::io::Result<()> {
    let mut lines = BufReader::new(client.try_clone()?).lines().map_while(Result::ok);
    let request: Vec<_> = lines.by_ref().take_while(|line| !line.is_empty()).collect();
    let path = request.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
    if path != "/asset" {
        requests.lock().unwrap().push(path.to_owned());
        return write!(client, "HTTP/1.0 302 Found\r\nLocation: /asset\r\n\r\n");
    }
    let mut bytes = std::fs::read(file)?;
    let head = format!("HTTP/1.0 200 OK\r\nContent-Length: {}\r\n\r\n", bytes.len());
    match answer {
        Answer::Right => {}
        Answer::OtherBytes => bytes[100] ^= 1,
        Answer::CutShort | Answer::Stalled => bytes.truncate(bytes.len() / 2),
        Answer::NotFound => return write!(client, "HTTP/1.0 404 Not Found\r\n\r\n"),
        Answer::RedirectToTheDisk => {
            let file = file.display();
            return write!(client, "HTTP/1.0 302 Found\r\nLocation: file://{file}\r\n\r\n");
        }
        Answer::Endless => {
            write!(client, "HTTP/1.0 200 OK\r\n\r\n")?;
            loop {
                client.write_all(&bytes)?;
            }
        }
    }
    client.write_all(&[head.as_bytes(), &bytes].concat())?;
    if matches!(answer, Answer::Stalled) {
        lines.next();
    }
    Ok(())
}

/// A package whose one file of code has been moved to a server, on a machine with no toolkit.
struct Published {
    project: Project,
    server: Server,
    upload: PathBuf,
}

impl Published {
    fn new() -> Self {
        let mut project = Project::new(&[("k.cu", KERNEL)]);
        project.set("NVCC_BUILD_PREBUILT", "update");
        project.call(&["file=k.cu", "prebuilt=prebuilt", "compile_fatbins=k"]).ok();
        let folder = project.outside("up load");
        std::fs::rename(project.root.join("prebuilt/code"), &folder).unwrap();
        project.unset("NVCC_BUILD_PREBUILT").set("CUDA_HOME", "/nowhere").clean();
        project.write("../home/.curlrc", "write-out = \"\\n\"\ninclude\nverbose\n");
        let upload = files_below(&folder).remove(0);
        Self { project, server: Server::start(upload.clone()), upload }
    }

    fn script(&self, goal: &str) -> std::process::Command {
        let url = format!("prebuilt_url={}", self.server.url);
        self.project.script(&["file=k.cu", "prebuilt=prebuilt", &url, goal])
    }

    fn build(&self) -> Run {
        run(&mut self.script("compile_fatbins=k"))
    }

    #[track_caller]
    fn assert_is_used(&self) {
        self.project.clean();
        let build = run(&mut self.script("show_fatbins=k")).ok();
        let image = *build.directives("image_of_k").first().expect(&build.stdout);
        assert!(std::fs::read(image).unwrap() == std::fs::read(&self.upload).unwrap());
    }

    fn downloads(&self) -> Vec<PathBuf> {
        let mut files = files_below(&self.project.cache().join("prebuilt"));
        files.retain(|file| !file.ends_with("CACHEDIR.TAG"));
        files
    }
}

#[test]
fn a_file_is_fetched_once_survives_a_kill_is_mended_and_can_be_cleaned() {
    let mut published = Published::new();
    *published.server.answer.lock().unwrap() = Answer::Stalled;
    let start = |number: u8| {
        let out_dir = published.project.outside(&format!("out{number}"));
        let mut script = published.script("compile_fatbins=k");
        script.env("OUT_DIR", out_dir).stdout(Stdio::piped()).stderr(Stdio::piped());
        script.spawn().unwrap()
    };
    let mut doomed = start(0);
    while published.server.requests().is_empty() {
        assert!(doomed.try_wait().unwrap().is_none(), "{:?}", doomed.wait_with_output());
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    doomed.kill().unwrap();
    doomed.wait().unwrap();

    *published.server.answer.lock().unwrap() = Answer::Right;
    for build in [start(1), start(2), start(3)] {
        Run::from(build.wait_with_output().unwrap()).ok();
    }
    let path = format!("/v1/{}", published.upload.file_name().unwrap().to_str().unwrap());
    assert_eq!(published.server.requests(), [&*path, &*path]);
    let [kept] = &published.downloads()[..] else { panic!("{:?}", published.downloads()) };

    std::fs::write(kept, "damaged").unwrap();
    published.assert_is_used();
    published.project.set("CARGO_NET_OFFLINE", "true").set("PATH", "/nowhere");
    published.assert_is_used();
    assert_eq!(published.server.requests().len(), 3);

    let project = &published.project;
    let notes = project.cache().join("prebuilt/notes");
    project.write(&notes, "mine");
    assert!(cli_json(project, "cache prune --dependencies")["removed_dependencies"][0].is_null());
    cli_json(project, "cache clean --dependencies");
    assert_eq!(published.downloads(), [notes]);
}

#[test]
fn a_download_that_fails_or_is_forbidden_leaves_nothing_and_a_mirror_or_a_toolkit_helps() {
    let mut published = Published::new();
    for (answer, reason) in [
        (Answer::NotFound, "404"),
        (Answer::OtherBytes, "pinned hash"),
        (Answer::CutShort, "curl: (18)"),
        (Answer::Endless, "pinned hash"),
        (Answer::RedirectToTheDisk, "curl: (1)"),
    ] {
        *published.server.answer.lock().unwrap() = answer;
        let refusal = published.build().fails_with(&[reason, "NVCC_BUILD_PREBUILT_URL"]);
        assert!(!refusal.stderr.contains("secret"), "{}", refusal.stderr);
        assert_eq!(published.downloads(), [""; 0].map(PathBuf::from), "{answer:?}");
    }
    let mut with_toolkit = published.script("compile_fatbins=k");
    run(with_toolkit.env("CUDA_HOME", tools::toolkit("13.0"))).ok();
    assert_eq!(published.project.report()["outcome"], "built");

    // An optional build goes without CUDA, but only until the server is back.
    published.project.unset("CUDA_HOME").hide_system_cuda();
    let without = run(published.script("optional").arg("compile_fatbins=k")).ok();
    assert!(without.warnings().contains("each build tries again"), "{without:?}");

    *published.server.answer.lock().unwrap() = Answer::Right;
    let asked = published.server.requests().len();
    for (name, value, reason) in [
        ("PATH", "/nowhere", "curl is missing"),
        ("CARGO_NET_OFFLINE", "true", "CARGO_NET_OFFLINE forbids"),
        ("NVCC_BUILD_FETCH", "0", "NVCC_BUILD_FETCH forbids"),
    ] {
        published.project.set(name, value);
        published.build().fails_with(&[reason]);
    }

    // A folder is no download, and so needs neither curl nor leave.
    let folder = published.upload.parent().unwrap().display().to_string();
    for mirror in [format!("file://{folder}"), format!(" \"{folder}/\"\r")] {
        published.project.set("NVCC_BUILD_PREBUILT_URL", mirror);
        published.assert_is_used();
    }
    published.project.set("NVCC_BUILD_PREBUILT_URL", "mirror.example/v1");
    published.build().fails_with(&["there is no file mirror.example/v1/", "https://"]);
    assert_eq!(published.server.requests().len(), asked);

    let mirror = Server::start(published.upload.clone());
    published.project.unset("CARGO_NET_OFFLINE").unset("NVCC_BUILD_FETCH").set("PATH", "/usr/bin");
    published.project.set("NVCC_BUILD_PREBUILT_URL", &mirror.url);
    published.assert_is_used();
    assert_eq!((mirror.requests().len(), published.server.requests().len()), (1, asked));
}

#[test]
fn the_script_names_a_folder_on_a_server() {
    let project = Project::new(&[("k.cu", KERNEL)]);
    for url in ["example.org/v1", "ftp://example.org", "https://example.org/v1?raw=1", ""] {
        let calls = ["file=k.cu", "prebuilt=prebuilt", &format!("prebuilt_url={url}")];
        project.build(&calls).fails_with(&[&format!("`prebuilt_url({url:?})`"), "https://"]);
    }
}
