//! Answers forwarders, on a port that only this machine can reach. `client.rs` has the format.

use super::client::{FAILED, HAND_ON, MEMORY_VARIABLE, SUCCEEDED};
use super::command::{Forwarded, Variables};
use crate::base::size::MIB;
use crate::base::{Digest, Result};
use crate::engine::{Jobs, Step};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

/// A forwarder sends its request at once. Anyone else must not keep a thread for longer.
const PATIENCE: Duration = Duration::from_secs(30);
/// How often the wait for a request looks whether the build has ended.
const PAUSE: Duration = Duration::from_millis(100);
/// No system starts a command that is half as long.
const MAX_REQUEST: u64 = 16 * MIB;
/// What a compile of C or C++ is taken to need. It runs outside the engine, so nothing measures it.
const HOST_COMPILER_MEMORY: u64 = 512 * MIB;

/// The side that makes objects.
pub(crate) trait Compiler: Sync {
    /// Removes each object of an earlier build that is out of date by its contents, since Make and
    /// Ninja go by times. Returns the warnings of the others. `sources` are those of today's targets.
    fn review(&self, sources: &[&Path]) -> Result<String>;

    fn compile(&self, command: &Forwarded) -> Answer;

    /// Whether this build has made the object, or has found it up to date.
    fn answers_for(&self, object: &Path) -> bool;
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
    has_ended: AtomicBool,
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
            Ok(Self { listener, address, secret: secret.to_string(), has_ended: false.into() })
        };
        bind().map_err(|cause| format!("no connection can be made on 127.0.0.1: {cause}"))
    }

    pub(super) fn address(&self) -> String {
        format!("{} {}", self.address.port(), self.secret)
    }

    /// Answers for as long as `build` runs. `usual` are the variables that it is given.
    pub(super) fn serve<T>(
        &self,
        jobs: &Jobs,
        compiler: &dyn Compiler,
        usual: &Variables,
        build: impl FnOnce() -> T,
    ) -> T {
        let answer = |client: io::Result<TcpStream>| {
            let mut client = client?;
            // A command that is not UTF-8 is handed on.
            let request = String::from_utf8(self.read_request(&mut client)?).unwrap_or_default();
            answer(client, &Forwarded::parse(&request).beyond(usual), jobs, compiler)
        };
        std::thread::scope(|scope| {
            scope.spawn(|| {
                for client in self.listener.incoming().take_while(|_| !self.has_ended.load(SeqCst))
                {
                    // A forwarder whose connection is dropped fails, and says so.
                    let _ = std::thread::Builder::new().spawn_scoped(scope, move || answer(client));
                }
            });
            let result = build();
            self.has_ended.store(true, SeqCst);
            // It wakes the thread that waits for a connection.
            let _ = TcpStream::connect(self.address);
            result
        })
    }

    fn read_request(&self, client: &mut TcpStream) -> io::Result<Vec<u8>> {
        client.set_read_timeout(Some(PAUSE))?;
        let deadline = Instant::now() + PATIENCE;
        let (mut secret, mut length) = (vec![0; self.secret.len()], [0; 4]);
        self.fill(&mut secret, client, deadline)?;
        self.fill(&mut length, client, deadline)?;
        let length = u32::from_le_bytes(length);
        // Digests are compared, so that the time of a refusal tells nothing about the secret.
        if Digest::of(secret) != Digest::of(&self.secret) || u64::from(length) > MAX_REQUEST {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        let mut request = vec![0; length as usize];
        self.fill(&mut request, client, deadline)?;
        client.set_read_timeout(None)?;
        Ok(request)
    }

    /// Unlike `read_exact`, it gives up at the deadline or at the end of the build, however the
    /// bytes trickle in.
    fn fill(
        &self,
        mut rest: &mut [u8],
        client: &mut TcpStream,
        deadline: Instant,
    ) -> io::Result<()> {
        use io::ErrorKind::{Interrupted, TimedOut, UnexpectedEof, WouldBlock};
        while !rest.is_empty() {
            if self.has_ended.load(SeqCst) {
                return Err(TimedOut.into());
            }
            match client.read(rest) {
                Ok(0) => return Err(UnexpectedEof.into()),
                Ok(count) => rest = &mut rest[count..],
                // Only a silent client is late: this process may have been suspended itself.
                Err(cause) if [WouldBlock, TimedOut].contains(&cause.kind()) => {
                    if Instant::now() > deadline {
                        return Err(cause);
                    }
                }
                Err(cause) if cause.kind() == Interrupted => {}
                Err(cause) => return Err(cause),
            }
        }
        Ok(())
    }
}

fn answer(
    mut client: TcpStream,
    command: &Forwarded,
    jobs: &Jobs,
    compiler: &dyn Compiler,
) -> io::Result<()> {
    // A build with a budget of its own, such as `cargo nvcc launch`, holds the memory for this
    // command already, and would wait for it for ever.
    if command.variables.contains_key(MEMORY_VARIABLE) {
        return client.write_all(&[HAND_ON]);
    }
    let (first_byte, printed) = match compiler.compile(command) {
        Answer::Succeeded(printed) => (SUCCEEDED, printed),
        Answer::Failed(printed) => (FAILED, printed),
        Answer::HandOn => return hand_on(client, jobs, &command.words),
    };
    client.write_all(&[&[first_byte], printed.as_bytes()].concat())
}

/// Keeps a slot for the forwarder's own run of its command, until it hangs up.
fn hand_on(mut client: TcpStream, jobs: &Jobs, words: &[String]) -> io::Result<()> {
    let mut step = Step::heavy("command", 0.0);
    if !words.iter().any(|word| Path::new(word).file_stem().is_some_and(|stem| stem == "nvcc")) {
        step.memory_guess = HOST_COMPILER_MEMORY;
    }
    let mut lane = jobs.lane();
    step.wait_for_slot(&mut lane).map_err(io::Error::other)?;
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

    #[test]
    fn a_connection_that_trickles_is_dropped_when_the_build_ends() {
        let server = Server::bind().unwrap();
        drop(server.listener.accept());
        let mut client = TcpStream::connect(server.address).unwrap();
        std::thread::scope(|scope| {
            let reader = scope.spawn(|| server.read_request(&mut server.listener.accept()?.0));
            client.write_all(b"a").unwrap();
            std::thread::sleep(3 * PAUSE);
            assert!(!reader.is_finished());
            server.has_ended.store(true, SeqCst);
            let _ = client.write_all(b"b");
            assert_eq!(reader.join().unwrap().unwrap_err().kind(), io::ErrorKind::TimedOut);
        });
    }

    #[test]
    fn the_forwarder_knows_the_engines_variable() {
        assert_eq!(MEMORY_VARIABLE, crate::engine::MEMORY_FOLDER_VARIABLE);
    }
}
