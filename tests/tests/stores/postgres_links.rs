//! What can stand between a process and PostgreSQL: TLS, and a pooler.

use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use nimbus_core::store::Store;
use nimbus_core::store::conformance::compare_with_memory;
use nimbus_resolver::{ConnectError, SqlStore, connect};
use nimbus_tests::postgres::Cluster;
use nimbus_tests::proxy::Proxy;
use tempfile::TempDir;

use crate::support::{admit, state};

const DEADLINE: Duration = Duration::from_secs(120);

/// A server that takes only TLS, and the certificates in play.
struct Secure {
    cluster: Cluster,
    files: TempDir,
}

impl Secure {
    /// Its certificate names 127.0.0.1, and comes from `ours`.
    fn shared() -> &'static Self {
        static SHARED: LazyLock<Secure> = LazyLock::new(|| Secure::showing("server"));
        &SHARED
    }

    fn showing(certificate: &str) -> Self {
        const NAMED: &str = "-addext subjectAltName=IP:127.0.0.1";
        const SIGNED: &str = "-CA ours.crt -CAkey ours.key -addext basicConstraints=CA:FALSE";
        let files = readable_folder();
        for (name, more) in [
            ("ours", String::new()),
            ("other", String::new()),
            ("alone", NAMED.to_owned()),
            ("server", format!("{SIGNED} {NAMED}")),
            ("nimbus", SIGNED.to_owned()),
        ] {
            let arguments = format!(
                "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 \
                 -subj /CN={name} -keyout {name}.key -out {name}.crt {more}"
            );
            let mut openssl = Command::new("openssl");
            openssl
                .current_dir(&files)
                .args(arguments.split_whitespace());
            assert!(openssl.output().unwrap().status.success(), "{arguments}");
        }
        let folder = files.path().display();
        if is_root(files.path()) {
            let key = format!("{folder}/{certificate}.key");
            let chown = Command::new("chown").args(["nobody", &key]).status();
            assert!(chown.unwrap().success());
        }
        let rules = "hostssl by_certificate all all cert\nhostssl all all all scram-sha-256\n";
        std::fs::write(files.path().join("hba"), rules).unwrap();
        let cluster = Cluster::new(&format!(
            "fsync = off\nssl = on\nhba_file = '{folder}/hba'\nssl_ca_file = '{folder}/ours.crt'\n\
             ssl_cert_file = '{folder}/{certificate}.crt'\nssl_key_file = '{folder}/{certificate}.key'"
        ));
        Self { cluster, files }
    }

    /// `@` stands for the folder of the certificates.
    fn spell(&self, text: &str) -> String {
        text.replace('@', &format!("{}/", self.files.path().display()))
    }

    /// Checks that each set of options connects, or else fails with those words.
    async fn assert_verdicts(&self, url: &str, verdicts: &[(&str, Option<&str>)]) {
        for (options, refusal) in verdicts {
            let opened = connect(format!("{url}?{}", self.spell(options))).await;
            match (opened, refusal) {
                (Ok(store), None) => assert_eq!(store.counts().await.unwrap(), []),
                (Err(error), Some(words)) => {
                    let said = format!("{error} {error:?}");
                    assert!(said.contains(words), "{options}: {said}");
                    assert!(!said.contains(self.cluster.password()), "{said}");
                }
                (opened, _) => panic!("{options}: {opened:?}"),
            }
        }
    }
}

fn readable_folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    std::fs::set_permissions(&folder, PermissionsExt::from_mode(0o755)).unwrap();
    folder
}

/// Neither server runs as root.
fn is_root(own_folder: &Path) -> bool {
    own_folder.metadata().unwrap().uid() == 0
}

fn on_port(url: &str, cluster: &Cluster, port: u16) -> String {
    url.replace(&format!(":{}/", cluster.port()), &format!(":{port}/"))
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_server_is_verified_as_far_as_the_url_asks() {
    const UNKNOWN: Option<&str> = Some("UnknownIssuer");
    let secure = Secure::shared();
    let url = secure.cluster.create_database();
    let roots = std::fs::read_to_string(secure.spell("@ours.crt")).unwrap();
    let from_windows = format!("\u{feff}{}", roots.replace('\n', "\r\n"));
    std::fs::write(secure.spell("@windows.crt"), from_windows).unwrap();
    let verdicts = [
        ("sslmode=require", None),
        ("sslmode=verify-full&sslrootcert=@windows.crt", None),
        (
            "sslmode=disable&sslrootcert=@ours.crt",
            Some("no encryption"),
        ),
        ("sslrootcert=@ours.crt", None),
        ("sslrootcert=@other.crt", UNKNOWN),
        ("sslmode=require&sslrootcert=@ours.crt", None),
        ("sslmode=require&sslrootcert=@other.crt", UNKNOWN),
        ("sslmode=verify-ca&sslrootcert=@other.crt", UNKNOWN),
        ("sslmode=verify-full&sslrootcert=@ours.crt", None),
        ("sslmode=verify-full", UNKNOWN),
        ("sslrootcert=system", UNKNOWN),
        (
            "sslmode=require&sslrootcert=system",
            Some("needs sslmode=verify-full"),
        ),
        (
            "sslmode=require&sslrootcert=@none.crt",
            Some("cannot read sslrootcert"),
        ),
        (
            "sslmode=require&sslrootcert=@hba",
            Some("certificates in PEM form"),
        ),
        (
            "host=db.test&hostaddr=127.0.0.1&sslmode=verify-ca&sslrootcert=@ours.crt",
            None,
        ),
        (
            "host=db.test&hostaddr=127.0.0.1&sslmode=verify-full&sslrootcert=@ours.crt",
            Some("not valid for name"),
        ),
    ];
    secure.assert_verdicts(&url, &verdicts).await;

    let plain = Cluster::shared().create_database();
    let verdicts = [
        ("sslmode=prefer&sslrootcert=@ours.crt", None),
        (
            "sslmode=require&sslrootcert=@ours.crt",
            Some("does not offer TLS"),
        ),
    ];
    secure.assert_verdicts(&plain, &verdicts).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_self_signed_server_is_trusted_only_where_it_is_listed() {
    let secure = Secure::showing("alone");
    let verdicts = [
        (
            "sslmode=require&sslrootcert=@ours.crt",
            Some("UnknownIssuer"),
        ),
        ("sslmode=verify-full&sslrootcert=@alone.crt", None),
    ];
    let url = secure.cluster.create_database();
    secure.assert_verdicts(&url, &verdicts).await;
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_client_shows_its_certificate() {
    let Secure { cluster, .. } = Secure::shared();
    cluster.sql(&cluster.url("postgres"), "CREATE DATABASE by_certificate");
    let verdicts = [
        (
            "sslrootcert=@ours.crt&sslcert=@nimbus.crt&sslkey=@nimbus.key",
            None,
        ),
        ("sslrootcert=@ours.crt", Some("valid client certificate")),
        (
            "sslrootcert=@ours.crt&sslcert=@nimbus.crt",
            Some("together"),
        ),
        (
            "sslrootcert=@ours.crt&sslcert=@nimbus.crt&sslkey=@hba",
            Some("sslkey holds no"),
        ),
    ];
    let url = cluster.url("by_certificate");
    Secure::shared().assert_verdicts(&url, &verdicts).await;
}

/// The system's roots and libpq's defaults come from the environment, so this runs itself again
/// for each case.
#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn the_environment_never_weakens_the_url() {
    const NAME: &str = "postgres_links::the_environment_never_weakens_the_url";
    if let Ok(url) = std::env::var("NIMBUS_TEST_STORE") {
        let opened: Result<_, ConnectError> = connect(url).await;
        return println!("{:?}", opened.map(|_| "connected"));
    }
    let secure = Secure::shared();
    let url = secure.cluster.create_database();
    let home = secure.files.path().join(".postgresql");
    std::fs::create_dir(&home).unwrap();
    std::fs::copy(secure.spell("@other.crt"), home.join("root.crt")).unwrap();
    for (variable, options, expected) in [
        ("SSL_CERT_FILE=@ours.crt", "sslrootcert=system", "connected"),
        (
            "SSL_CERT_FILE=@ours.crt",
            "sslmode=verify-full&sslrootcert=@other.crt",
            "UnknownIssuer",
        ),
        (
            "PGSSLROOTCERT=@other.crt",
            "sslmode=require",
            "UnknownIssuer",
        ),
        (
            "PGSSLROOTCERT=@other.crt",
            "sslmode=require&sslrootcert=@ours.crt",
            "connected",
        ),
        ("PGSSLMODE=verify_full", "", "PGSSLMODE"),
        ("HOME=@", "sslmode=require", "UnknownIssuer"),
    ] {
        let (name, value) = variable.split_once('=').unwrap();
        let output = Command::new(std::env::current_exe().unwrap())
            .args([NAME, "--exact", "--ignored", "--nocapture"])
            .env(
                "NIMBUS_TEST_STORE",
                format!("{url}?{}", secure.spell(options)),
            )
            .env(name, secure.spell(value))
            .output();
        let said = String::from_utf8(output.unwrap().stdout).unwrap();
        assert!(said.contains(expected), "{variable} {options}: {said}");
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_verified_connection_carries_large_rows_and_is_made_again() {
    let secure = Secure::shared();
    let proxy = Proxy::to(secure.cluster.port());
    let url = on_port(
        &secure.cluster.create_database(),
        &secure.cluster,
        proxy.port(),
    );
    let options = secure.spell("sslmode=verify-full&sslrootcert=@ours.crt");
    let store = connect(format!("{url}?{options}")).await.unwrap();
    assert!(store.location().contains(&proxy.port().to_string()));
    let body = Vec::from_iter((0..3_000_000_u32).map(|n| n.to_le_bytes()[1]));
    let now = std::time::SystemTime::now();
    let arrival = nimbus_core::store::Arrival::new("a1", body.clone(), now);
    let large = nimbus_core::store::Change::Admit(arrival);
    store.apply("billing", &[large]).await.unwrap();

    proxy.cut();
    let record = store.record("billing", "a1").await.unwrap().unwrap();
    assert!(record.bytes == body);
}

/// PgBouncer in transaction mode, with two server connections for all its clients.
struct Pooler {
    process: Child,
    port: u16,
    _folder: TempDir,
}

impl Pooler {
    fn before(cluster: &Cluster) -> Self {
        let program = Some("/usr/sbin/pgbouncer").filter(|debian| Path::new(debian).exists());
        let started = Instant::now();
        // Something else may take the port before the pooler does.
        loop {
            let folder = readable_folder();
            let free = TcpListener::bind("127.0.0.1:0").unwrap().local_addr();
            let port = free.unwrap().port();
            let settings = format!(
                "[databases]\n* = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n\
                 listen_port = {port}\nunix_socket_dir =\nauth_type = plain\nauth_file = users\n\
                 pool_mode = transaction\ndefault_pool_size = 2\n",
                cluster.port()
            );
            std::fs::write(folder.path().join("pooler.ini"), settings).unwrap();
            let users = format!("\"nimbus\" \"{}\"\n", cluster.password());
            std::fs::write(folder.path().join("users"), users).unwrap();
            let mut command = Command::new(program.unwrap_or("pgbouncer"));
            if is_root(folder.path()) {
                command.args(["-u", "nobody"]);
            }
            command.arg("pooler.ini").current_dir(&folder);
            let mut pooler = Self {
                process: command.stderr(Stdio::null()).spawn().unwrap(),
                port,
                _folder: folder,
            };
            loop {
                assert!(started.elapsed() < DEADLINE, "PgBouncer did not start");
                std::thread::sleep(Duration::from_millis(50));
                if pooler.process.try_wait().unwrap().is_some() {
                    break;
                }
                if TcpStream::connect(("127.0.0.1", port)).is_ok() {
                    return pooler;
                }
            }
        }
    }
}

impl Drop for Pooler {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL and PgBouncer"]
async fn services_share_the_sessions_of_a_pooler() {
    let cluster = Cluster::shared();
    let pooler = Pooler::before(cluster);
    let url = on_port(&cluster.create_database(), cluster, pooler.port);
    let retention = Duration::from_hours(1);
    let first = connect(&url).await.unwrap().retention(retention);
    compare_with_memory(&first, retention, 1, 100).await;

    let url = on_port(&cluster.create_database(), cluster, pooler.port);
    let services = ["a1", "b1", "c1", "d1"].map(|id| {
        let url = url.clone();
        tokio::spawn(async move {
            let store = connect(url).await.unwrap();
            store.apply("billing", &[admit(id)]).await.unwrap();
            store
        })
    });
    let mut stores: Vec<SqlStore> = Vec::new();
    for service in services {
        stores.push(service.await.unwrap());
    }
    for store in &stores {
        assert_eq!(state(store).await.matches(":Pending").count(), 4);
    }
}
