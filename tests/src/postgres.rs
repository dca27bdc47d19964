//! A private PostgreSQL cluster on loopback.

use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, chown};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU32, Ordering};

use tempfile::TempDir;

/// A cluster that stops, and whose files go, when it is dropped or this process ends in any way.
pub struct Cluster {
    folder: TempDir,
    programs: PathBuf,
    /// PostgreSQL refuses to run as root.
    user: Option<(u32, u32)>,
    port: u16,
    password: String,
    databases: AtomicU32,
    /// Cleans up once its standard input closes.
    watchdog: Option<Child>,
}

impl Cluster {
    /// One cluster for all the tests of a binary that do not stop it. It does not flush to disk.
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Cluster> = LazyLock::new(|| Cluster::new("fsync = off"));
        &SHARED
    }

    /// Starts a cluster with these lines added to its configuration.
    pub fn new(settings: &str) -> Self {
        let folder = TempDir::with_prefix("nimbus-postgres-").unwrap();
        let is_root = folder.path().metadata().unwrap().uid() == 0;
        let id = |flag| {
            run(Command::new("id").args([flag, "nobody"]))
                .parse()
                .unwrap()
        };
        let user = is_root.then(|| (id("-u"), id("-g")));
        let password = format!("secret{:x}", hash_of_nothing());
        let password_file = folder.path().join("password");
        std::fs::write(&password_file, &password).unwrap();
        for path in [folder.path(), &password_file] {
            chown(path, user.map(|user| user.0), user.map(|user| user.1)).unwrap();
        }
        let mut cluster = Self {
            folder,
            programs: programs(),
            user,
            port: 0,
            password,
            databases: AtomicU32::new(0),
            watchdog: None,
        };
        let script = r#"read _; "$0" -D "$1/data" -m immediate stop; rm -rf "$1""#;
        let mut watchdog = cluster.command("/bin/sh");
        watchdog
            .args(["-c", script])
            .arg(cluster.programs.join("pg_ctl"));
        watchdog.arg(cluster.folder.path()).process_group(0);
        watchdog
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        cluster.watchdog = Some(watchdog.spawn().unwrap());

        let options = "-D data -U nimbus --pwfile=password -A password -E UTF8 --no-locale -N";
        run(cluster.command("initdb").args(options.split(' ')));
        let settings =
            format!("listen_addresses = '127.0.0.1'\nunix_socket_directories = ''\n{settings}\n");
        let configuration = cluster.folder.path().join("data/postgresql.auto.conf");
        std::fs::write(configuration, settings).unwrap();
        // Something else may take the port before the server does.
        for _ in 0..5 {
            let listener = TcpListener::bind("127.0.0.1:0").unwrap();
            cluster.port = listener.local_addr().unwrap().port();
            drop(listener);
            if cluster.try_start() {
                return cluster;
            }
        }
        panic!("PostgreSQL did not start:\n{}", cluster.log());
    }

    /// Makes an empty database, and gives its URL.
    pub fn create_database(&self) -> String {
        let name = format!("test{}", self.databases.fetch_add(1, Ordering::Relaxed));
        self.sql(&self.url("postgres"), &format!("CREATE DATABASE {name}"));
        self.url(&name)
    }

    /// The URL of a database, with the password.
    pub fn url(&self, database: &str) -> String {
        let Self { password, port, .. } = self;
        format!("postgres://nimbus:{password}@127.0.0.1:{port}/{database}")
    }

    /// Where it listens.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The password in its URLs.
    pub fn password(&self) -> &str {
        &self.password
    }

    /// Runs SQL in one of its databases, and gives the rows.
    pub fn sql(&self, url: &str, sql: &str) -> String {
        run(self.command("psql").args(["-XqAt", "-c", sql, url]))
    }

    /// Stops it as a crash would: connections break, and the next start recovers.
    pub fn crash(&self) {
        run(self
            .command("pg_ctl")
            .args(["-D", "data", "-m", "immediate", "stop"]));
    }

    /// Starts it again on the same port.
    pub fn restart(&self) {
        assert!(
            self.try_start(),
            "PostgreSQL did not start:\n{}",
            self.log()
        );
    }

    fn try_start(&self) -> bool {
        let mut start = self.command("pg_ctl");
        start.args(["-D", "data", "-l", "log", "-t", "300", "start", "-o"]);
        let started = start.arg(format!("-p {}", self.port)).output();
        started.unwrap().status.success()
    }

    fn log(&self) -> String {
        std::fs::read_to_string(self.folder.path().join("log")).unwrap_or_default()
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.programs.join(program));
        command.current_dir(self.folder.path());
        if let Some((user, group)) = self.user {
            command.uid(user).gid(group).env("HOME", self.folder.path());
        }
        command
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        if let Some(mut watchdog) = self.watchdog.take() {
            // Waiting closes its standard input first.
            let _ = watchdog.wait();
        }
    }
}

impl std::fmt::Debug for Cluster {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "PostgreSQL on port {}", self.port)
    }
}

/// The folder of `initdb`: `NIMBUS_POSTGRES_BIN`, or where Debian puts it, or on the `PATH`.
fn programs() -> PathBuf {
    let chosen = std::env::var_os("NIMBUS_POSTGRES_BIN").map(PathBuf::from);
    let debian = Path::new("/usr/lib/postgresql").read_dir().into_iter();
    let debian = debian.flatten().flatten().map(|v| v.path().join("bin"));
    let path = std::env::var_os("PATH").unwrap_or_default();
    (chosen.into_iter().chain(debian))
        .chain(std::env::split_paths(&path))
        .find(|folder| folder.join("initdb").exists())
        .expect("PostgreSQL's initdb is missing: install it, or set NIMBUS_POSTGRES_BIN")
}

/// Random, since the standard library seeds each hasher so.
fn hash_of_nothing() -> u64 {
    std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), ())
}

fn run(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?} failed:\n{errors}");
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}
