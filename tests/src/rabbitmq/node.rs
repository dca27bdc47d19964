use std::hash::{BuildHasher, RandomState};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use super::process::Guarded;
use super::{PASSWORD, USER, Vhost};

const DEBIAN_SBIN: &str = "/usr/lib/rabbitmq/bin";
const ONE_SCHEDULER: &str = "+S 1:1 +SDcpu 1:1 +SDio 2";

/// A running node. It ends when it is dropped, or with the process.
///
/// It is Debian's, unless `NIMBUS_RABBITMQ_SBIN` names the `sbin` folder of another installation.
#[derive(Debug)]
pub struct Node {
    /// Where it speaks AMQP.
    pub port: u16,
    /// Where it speaks AMQP over TLS, to clients with a certificate.
    pub tls_port: u16,
    /// Where its management API listens.
    pub management_port: u16,
    /// Where its management API listens with TLS.
    pub management_tls_port: u16,
    epmd_port: u16,
    folder: PathBuf,
    sbin: PathBuf,
    environment: Vec<(&'static str, String)>,
    server: Mutex<Option<Guarded>>,
    /// It goes last, and removes the folder.
    _epmd: Guarded,
}

impl Node {
    /// The node of this test binary. Tests that use it keep to a [`vhost`](Self::vhost) each.
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Node> = LazyLock::new(Node::start);
        &SHARED
    }

    /// A shared node of RabbitMQ 4, for what older ones lack.
    pub fn shared_4() -> &'static Self {
        static SHARED: LazyLock<Node> =
            LazyLock::new(|| Node::start_with(sbin_of_4(), ONE_SCHEDULER));
        if sbin() == sbin_of_4() {
            Self::shared()
        } else {
            &SHARED
        }
    }

    /// Starts a node that keeps to one core.
    pub fn start() -> Self {
        Self::start_with(sbin(), ONE_SCHEDULER)
    }

    /// Starts a node that uses every core, for benchmarks.
    pub fn start_unthrottled() -> Self {
        Self::start_with(sbin(), "")
    }

    /// Starts three nodes of RabbitMQ 4 as one cluster.
    pub fn start_cluster() -> [Self; 3] {
        let first = Self::prepare(sbin_of_4(), ONE_SCHEDULER, None);
        let [second, third] =
            [(); 2].map(|()| Self::prepare(sbin_of_4(), ONE_SCHEDULER, Some(&first)));
        first.resume();
        thread::scope(|scope| {
            scope.spawn(|| second.resume());
            third.resume();
        });
        // The first has the epmd, and goes last.
        [third, second, first]
    }

    /// Its name in a cluster.
    pub fn name(&self) -> String {
        node_name(self.port)
    }

    fn start_with(sbin: PathBuf, erlang_flags: &str) -> Self {
        let node = Self::prepare(sbin, erlang_flags, None);
        node.resume();
        node
    }

    /// With a `seed`, the node will join that one's cluster.
    fn prepare(sbin: PathBuf, erlang_flags: &str, seed: Option<&Self>) -> Self {
        assert!(
            sbin.join("rabbitmq-server").exists(),
            "no RabbitMQ in {sbin:?}: see .ci/setup/rabbitmq.sh"
        );
        let folder = tempfile::Builder::new()
            .prefix("nimbus-rabbitmq-")
            .tempdir()
            .unwrap()
            .keep();
        let [
            port,
            tls_port,
            management_port,
            management_tls_port,
            epmd_port,
            cluster_port,
        ] = free_ports();
        let peers_epmd_port = seed.map_or(epmd_port, |seed| seed.epmd_port);
        let path = |name: &str| folder.join(name).display().to_string();
        let environment = vec![
            // A conda environment has its Erlang in `bin`, beside `lib/rabbitmq/sbin`.
            (
                "PATH",
                format!(
                    "{}/../../../bin:{}",
                    sbin.display(),
                    env::var("PATH").unwrap()
                ),
            ),
            // It has the cookie.
            (
                "HOME",
                seed.map_or(&folder, |seed| &seed.folder)
                    .display()
                    .to_string(),
            ),
            ("LC_ALL", "C.UTF-8".into()),
            ("ERL_EPMD_ADDRESS", "127.0.0.1".into()),
            ("ERL_EPMD_PORT", peers_epmd_port.to_string()),
            ("RABBITMQ_NODENAME", node_name(port)),
            ("RABBITMQ_DIST_PORT", cluster_port.to_string()),
            ("RABBITMQ_CONF_ENV_FILE", path("none")),
            ("RABBITMQ_ADVANCED_CONFIG_FILE", path("none")),
            ("RABBITMQ_CONFIG_FILE", path("rabbitmq.conf")),
            ("RABBITMQ_ENABLED_PLUGINS_FILE", path("enabled_plugins")),
            ("RABBITMQ_MNESIA_BASE", path("data")),
            ("RABBITMQ_LOG_BASE", path("log")),
            ("RABBITMQ_SCHEDULER_BIND_TYPE", "u".into()),
            (
                "RABBITMQ_CTL_ERL_ARGS",
                format!("{ONE_SCHEDULER} {LOOPBACK_ONLY}"),
            ),
            (
                "RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS",
                format!("{erlang_flags} {LOOPBACK_ONLY}"),
            ),
            // Makes the start script become the server, so that signals reach it.
            ("RUNNING_UNDER_SYSTEMD", "true".into()),
        ];
        let mut epmd = Guarded::command("epmd");
        epmd.envs(environment.clone())
            .env("ERL_EPMD_PORT", epmd_port.to_string())
            .env("REMOVE_AFTERWARDS", &folder);
        let node = Self {
            port,
            tls_port,
            management_port,
            management_tls_port,
            epmd_port,
            _epmd: Guarded::spawn(&mut epmd, &folder.join("epmd.log")),
            folder,
            sbin,
            environment,
            server: Mutex::default(),
        };
        make_certificates(&node.folder);
        fs::write(
            node.folder.join("enabled_plugins"),
            "[rabbitmq_management].",
        )
        .unwrap();
        let joining = seed.map(|seed| {
            format!(
                "cluster_formation.classic_config.nodes.1 = {}\n",
                seed.name()
            )
        });
        let configuration = node.configuration() + &joining.unwrap_or_default();
        fs::write(node.folder.join("rabbitmq.conf"), configuration).unwrap();
        // If the node found no epmd, it would start one that nobody ends.
        node.wait_for(epmd_port);
        node
    }

    fn configuration(&self) -> String {
        let Self {
            port,
            tls_port,
            management_port,
            management_tls_port,
            ..
        } = self;
        let folder = self.folder.display();
        format!(
            "listeners.tcp.default = 127.0.0.1:{port}
listeners.ssl.default = 127.0.0.1:{tls_port}
ssl_options.cacertfile = {folder}/authority.pem
ssl_options.certfile = {folder}/server.pem
ssl_options.keyfile = {folder}/server.key
ssl_options.verify = verify_peer
ssl_options.fail_if_no_peer_cert = true
management.tcp.ip = 127.0.0.1
management.tcp.port = {management_port}
management.ssl.ip = 127.0.0.1
management.ssl.port = {management_tls_port}
management.ssl.cacertfile = {folder}/authority.pem
management.ssl.certfile = {folder}/server.pem
management.ssl.keyfile = {folder}/server.key
management_agent.disable_metrics_collector = true
default_user = {USER}
default_pass = {PASSWORD}
max_message_size = 8388608
log.file.level = warning
"
        )
    }

    /// Creates an empty virtual host.
    pub fn vhost(&self) -> Vhost {
        Vhost::create(self.port, self.management_port)
    }

    /// The path of `authority.pem`, `client.pem` or `client.key`. The server is `localhost`.
    pub fn certificate(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// Shuts the node down in good order.
    pub fn stop(&self) {
        self.end("TERM");
    }

    /// Kills the node, as a crash would.
    pub fn kill(&self) {
        self.end("KILL");
    }

    fn end(&self, signal: &str) {
        self.server
            .lock()
            .unwrap()
            .take()
            .expect("the node runs")
            .stop(signal);
    }

    /// Starts the node again with its data, and waits until it takes connections.
    pub fn resume(&self) {
        let mut command = Guarded::command(self.sbin.join("rabbitmq-server"));
        command
            .envs(self.environment.clone())
            .current_dir(&self.folder);
        *self.server.lock().unwrap() = Some(Guarded::spawn(
            &mut command,
            &self.folder.join("server.log"),
        ));
        for port in [self.management_port, self.port, self.tls_port] {
            self.wait_for(port);
        }
    }

    /// Evaluates an Erlang expression in the node, through `rabbitmqctl`.
    pub fn eval(&self, expression: &str) {
        let mut command = Command::new(self.sbin.join("rabbitmqctl"));
        succeed(
            command
                .envs(self.environment.clone())
                .args(["eval", expression]),
        );
    }

    fn wait_for(&self, port: u16) {
        let deadline = Instant::now() + Duration::from_secs(300);
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            let log = fs::read_to_string(self.folder.join("server.log")).unwrap_or_default();
            assert!(
                Instant::now() < deadline && !log.contains("BOOT FAILED"),
                "RabbitMQ did not start:\n{log}"
            );
            thread::sleep(Duration::from_millis(100));
        }
    }
}

fn node_name(port: u16) -> String {
    format!("nimbus{port}@localhost")
}

fn sbin() -> PathBuf {
    env::var_os("NIMBUS_RABBITMQ_SBIN").map_or(DEBIAN_SBIN.into(), PathBuf::from)
}

fn sbin_of_4() -> PathBuf {
    let named = env::var_os("NIMBUS_RABBITMQ_4_SBIN").map(PathBuf::from);
    named.unwrap_or_else(|| {
        let cache = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
        let cache = cache.unwrap_or_else(|| env::home_dir().unwrap().join(".cache"));
        cache.join("nimbus-ci/rabbitmq/lib/rabbitmq/sbin")
    })
}

const LOOPBACK_ONLY: &str =
    "+sbwt none +sbwtdcpu none +sbwtdio none -kernel inet_dist_use_interface {127,0,0,1}";

/// Below the ephemeral range, so that no outgoing connection takes one while the node restarts.
fn free_ports<const N: usize>() -> [u16; N] {
    let listeners: [TcpListener; N] = std::array::from_fn(|_| {
        let candidates =
            std::iter::repeat_with(|| 26_000 + (RandomState::new().hash_one(0) % 6_000) as u16);
        candidates
            .take(1000)
            .find_map(|port| TcpListener::bind(("127.0.0.1", port)).ok())
            .expect("a free port")
    });
    listeners.map(|listener| listener.local_addr().unwrap().port())
}

fn make_certificates(folder: &Path) {
    const SIGNED: &str = "-CA authority.pem -CAkey authority.key \
        -addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:localhost";
    for (name, signing) in [("authority", ""), ("server", SIGNED), ("client", SIGNED)] {
        let arguments = format!(
            "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 \
             -subj /CN={name} -keyout {name}.key -out {name}.pem {signing}"
        );
        succeed(
            Command::new("openssl")
                .current_dir(folder)
                .args(arguments.split_whitespace()),
        );
    }
}

fn succeed(command: &mut Command) {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{:?}: {}",
        command.get_program(),
        String::from_utf8_lossy(&output.stderr)
    );
}
