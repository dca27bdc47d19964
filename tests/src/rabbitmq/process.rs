//! A server process that cannot outlive the tests, however they end.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::process::{Child, Command, Stdio};

/// Runs its arguments until a signal's name arrives on its input, or the input ends. Statics are
/// never dropped and a killed test runs no code, but the pipe closes either way.
const GUARD: &str = r#"
"$@" </dev/null &
server=$!
trap '' HUP INT TERM
read -r signal
kill -"${signal:-KILL}" "$server"
wait "$server"
[ -z "$REMOVE_AFTERWARDS" ] || { sleep 1; rm -rf "$REMOVE_AFTERWARDS"; }
"#;

#[derive(Debug)]
pub(super) struct Guarded(Child);

impl Guarded {
    pub(super) fn command(program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new("sh");
        command
            .args(["-c", GUARD, "guard"])
            .arg(program)
            .env_remove("REMOVE_AFTERWARDS");
        command
    }

    pub(super) fn spawn(command: &mut Command, log: &Path) -> Self {
        let log = File::create(log).unwrap();
        command
            .stdin(Stdio::piped())
            .stdout(log.try_clone().unwrap())
            .stderr(log);
        Self(command.spawn().unwrap())
    }

    pub(super) fn stop(&mut self, signal: &str) {
        if let Some(mut input) = self.0.stdin.take() {
            let _ = writeln!(input, "{signal}");
        }
        let _ = self.0.wait();
    }
}

impl Drop for Guarded {
    fn drop(&mut self) {
        self.stop("KILL");
    }
}
