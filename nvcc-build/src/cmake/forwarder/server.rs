//! Answers forwarders, on a port that only this machine can reach. `client.rs` has the format.

use super::client::{FAILED, HAND_ON, SUCCEEDED};
use crate::base::size::MIB;
use crate::base::{Digest, Result};
use crate::engine::Step;
use crate::engine::jobs::Jobs;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

/// A forwarder sends its request at once. Anyone else must not keep the build from ending.
const PATIENCE: Duration = Duration::from_secs(30);
/// No system starts a command that is half as long.
const MAX_REQUEST: u64 = 16 * MIB;
/// What a compile of C or C++ is taken to need. It runs outside the engine, so nothing measures it.
const HOST_COMPILER_MEMORY: u64 = 512 * MIB;

/// The side that makes objects.
pub(crate) trait Compiler: Sync {
    /// Removes each object of an earlier build that is out of date by its contents, since Make and
    /// Ninja go by times. Returns the warnings of the others. `sources` are those of today's targets.
    fn review(&self, sources: &[&Path]) -> Result<String>;

    /// `words` start with the program, and `folder` is where it would run.
    fn compile(&self, folder: &Path, words: &[String]) -> Answer;
}

pub(crate) enum Answer {
    /// These two with the compiler's messages.
    Succeeded(String),
    Failed(String),
    /// The forwarder is to run the command itself.
    HandOn,
}

pub(super) struct Server {
    listener: TcpListener,
    address: SocketAddr,
    /// Other users can reach the port too, and must not have commands run.
    secret: String,
}

impl Server {
    /// `Err` says why there is none.
    pub(super) fn bind() -> Result<Self, String> {
        let bind = || -> io::Result<Self> {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
            let address = listener.local_addr()?;
            // A sandbox may allow a port, and no connection to it.
            drop(TcpStream::connect_timeout(&address, PATIENCE)?);
            // The system supplies the 128 random bits of this hash's key.
            let random = RandomState::new();
            let secret = Digest::of_parts([0, 1].map(|half| random.hash_one(half).to_le_bytes()));
            Ok(Self { listener, address, secret: secret.to_string() })
        };
        bind().map_err(|cause| format!("no connection can be made on 127.0.0.1: {cause}"))
    }

    pub(super) fn address(&self) -> String {
        format!("{} {}", self.address.port(), self.secret)
    }

    /// Answers for as long as `build` runs.
    pub(super) fn serve<T>(
        &self,
        jobs: &Jobs,
        compiler: &dyn Compiler,
        build: impl FnOnce() -> T,
    ) -> T {
        let has_ended = AtomicBool::new(false);
        std::thread::scope(|scope| {
            scope.spawn(|| {
                for client in self.listener.incoming().take_while(|_| !has_ended.load(SeqCst)) {
                    // A forwarder whose connection is dropped fails, and says so.
                    let answer = move || client.and_then(|it| self.answer(it, jobs, compiler));
                    let _ = std::thread::Builder::new().spawn_scoped(scope, answer);
                }
            });
            let result = build();
            has_ended.store(true, SeqCst);
            // It wakes the thread that waits for a connection.
            let _ = TcpStream::connect(self.address);
            result
        })
    }

    fn answer(
        &self,
        mut client: TcpStream,
        jobs: &Jobs,
        compiler: &dyn Compiler,
    ) -> io::Result<()> {
        let request = self.read_request(&mut client)?;
        // A command that is not UTF-8 is handed on.
        let request = String::from_utf8(request).unwrap_or_default();
        let (folder, words) = request.split_once('\0').unwrap_or_default();
        let words: Vec<_> = words.split('\0').map(String::from).collect();
        let (first_byte, printed) = match compiler.compile(folder.as_ref(), &words) {
            Answer::Succeeded(printed) => (SUCCEEDED, printed),
            Answer::Failed(printed) => (FAILED, printed),
            Answer::HandOn => return hand_on(client, jobs, &words),
        };
        client.write_all(&[&[first_byte], printed.as_bytes()].concat())
    }

    fn read_request(&self, client: &mut TcpStream) -> io::Result<Vec<u8>> {
        client.set_read_timeout(Some(PATIENCE))?;
        let (mut secret, mut length) = (vec![0; self.secret.len()], [0; 4]);
        client.read_exact(&mut secret)?;
        client.read_exact(&mut length)?;
        let length = u32::from_le_bytes(length);
        // Digests are compared, so that the time of a refusal tells nothing about the secret.
        if Digest::of(secret) != Digest::of(&self.secret) || u64::from(length) > MAX_REQUEST {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        let mut request = vec![0; length as usize];
        client.read_exact(&mut request)?;
        client.set_read_timeout(None)?;
        Ok(request)
    }
}

/// Keeps a slot for the forwarder's own run of its command, until it hangs up.
fn hand_on(mut client: TcpStream, jobs: &Jobs, words: &[String]) -> io::Result<()> {
    let mut step = Step::heavy("command", 0.0);
    if !words.iter().any(|word| Path::new(word).file_stem().is_some_and(|stem| stem == "nvcc")) {
        step.memory_guess = HOST_COMPILER_MEMORY;
    }
    let mut lane = jobs.lane();
    if step.wait_for_room(&mut lane).is_err() {
        // Another file has failed, and its forwarder has the messages.
        return client.write_all(&[FAILED]);
    }
    client.write_all(&[HAND_ON])?;
    client.read(&mut [0]).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_request_needs_the_secret_and_a_sane_length() {
        let server = Server::bind().unwrap();
        drop(server.listener.accept());
        let read = |secret: &str, length: u32| {
            let mut client = TcpStream::connect(server.address).unwrap();
            client.write_all(&[secret.as_bytes(), &length.to_le_bytes(), b"ab"].concat()).unwrap();
            server.read_request(&mut server.listener.accept().unwrap().0).ok()
        };
        assert_eq!(read(&server.secret, 2), Some(b"ab".to_vec()));
        assert_eq!(read(&Server::bind().unwrap().secret, 2), None);
        assert_eq!(read(&server.secret, u32::MAX), None);
    }
}
