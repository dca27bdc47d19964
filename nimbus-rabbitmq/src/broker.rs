//! The broker's URL.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use lapin::uri::{AMQPScheme, AMQPUri};

/// Seconds. A silent peer is given up after twice this.
const HEARTBEAT: u16 = 15;

/// Where the broker is and how to log in. It is displayed without the password.
#[derive(Clone)]
pub(crate) struct Broker {
    /// With the first host, which is the one that addresses name.
    pub(crate) uri: AMQPUri,
    /// Every host of a cluster.
    nodes: Vec<AMQPUri>,
    /// The position of the one that answered last.
    favourite: Arc<AtomicUsize>,
}

impl Broker {
    /// The error never quotes the URL, since any part of a malformed one may be the password.
    pub(crate) fn parse(url: &str) -> Result<Self, String> {
        let invalid = |why: &str| {
            format!(
                "the RabbitMQ URL is not valid: {why}. \
                 Write it as `amqp://USER:PASSWORD@HOST:5672/VHOST`, or `amqps://` for TLS"
            )
        };
        let (scheme, rest) = url
            .trim()
            .split_once("://")
            .ok_or_else(|| invalid("it has no scheme"))?;
        let scheme = match scheme.to_ascii_lowercase().as_str() {
            "amqp" | "rabbitmq" => "amqp",
            "amqps" | "rabbitmqs" => "amqps",
            _ => return Err(invalid("its scheme is neither `amqp` nor `amqps`")),
        };
        if has_unescaped_password(rest) {
            return Err(invalid(UNESCAPED_PASSWORD));
        }
        let mut nodes = Vec::new();
        for rest in for_each_host(rest) {
            let mut uri: AMQPUri = format!("{scheme}://{}", rest.map_err(invalid)?)
                .parse()
                .map_err(|why: String| invalid(&why))?;
            // By the specification a trailing slash names the virtual host "", which nobody means.
            if uri.vhost.is_empty() {
                uri.vhost.push('/');
            }
            uri.query.heartbeat.get_or_insert(HEARTBEAT);
            nodes.push(uri);
        }
        Ok(Self::of(nodes))
    }

    fn of(nodes: Vec<AMQPUri>) -> Self {
        Self {
            uri: nodes[0].clone(),
            nodes,
            favourite: Arc::default(),
        }
    }

    /// Each host as a broker of its own, with its position, in the order in which to try them.
    pub(crate) fn nodes(&self) -> Vec<(usize, Self)> {
        let single = self.nodes.iter().map(|uri| Self::of(vec![uri.clone()]));
        let mut nodes: Vec<_> = single.enumerate().collect();
        nodes.rotate_left(self.favourite.load(Ordering::Relaxed));
        nodes
    }

    pub(crate) fn prefer(&self, position: usize) {
        self.favourite.store(position, Ordering::Relaxed);
    }

    pub(crate) fn uses_tls(&self) -> bool {
        self.uri.scheme == AMQPScheme::AMQPS
    }

    /// The host as a URL spells it.
    pub(crate) fn host(&self) -> String {
        host_of(&self.uri)
    }

    pub(crate) fn user(&self) -> &str {
        &self.uri.authority.userinfo.username
    }
}

fn host_of(uri: &AMQPUri) -> String {
    match &uri.authority.host {
        host if host.contains(':') => format!("[{host}]"),
        host => host.clone(),
    }
}

/// Turns `USER@a:1,b:2/PATH` into `USER@a:1/PATH` and `USER@b:2/PATH`. There is at least one.
pub(crate) fn for_each_host(
    after_scheme: &str,
) -> impl Iterator<Item = Result<String, &'static str>> {
    let (authority, path) = after_scheme.split_at(
        after_scheme
            .find(['/', '?', '#'])
            .unwrap_or(after_scheme.len()),
    );
    let (login, hosts) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
    hosts.split(',').map(move |host| match host.trim() {
        "" if hosts.contains(',') => Err("its list of hosts has an empty entry"),
        host => Ok(format!("{login}{host}{path}")),
    })
}

pub(crate) const UNESCAPED_PASSWORD: &str =
    "a `/`, `?` or `#` in the password must be written `%2F`, `%3F` or `%23`";

/// Whether the host ends before the `@`, so that a parser would take a password for the path.
pub(crate) fn has_unescaped_password(after_scheme: &str) -> bool {
    after_scheme
        .find(['/', '?', '#'])
        .is_some_and(|end| after_scheme[end..].contains('@'))
}

impl fmt::Display for Broker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let nodes = self
            .nodes
            .iter()
            .map(|uri| format!("{}:{}", host_of(uri), uri.authority.port));
        write!(f, "RabbitMQ at {}", Vec::from_iter(nodes).join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_virtual_host_has_three_spellings() {
        for url in ["amqp://h", "amqp://h/", " rabbitmq://h/%2F\n"] {
            assert_eq!(Broker::parse(url).unwrap().uri.vhost, "/", "{url}");
        }
    }

    #[test]
    fn several_hosts_share_the_login_and_the_virtual_host() {
        let broker = Broker::parse("amqp://app:a,b@one, [::1]:5673/shop?heartbeat=3").unwrap();
        assert_eq!(broker.to_string(), "RabbitMQ at one:5672,[::1]:5673");
        broker.prefer(1);
        let uri = broker.nodes().remove(0).1.uri;
        assert_eq!(
            (
                uri.authority.port,
                &*uri.authority.userinfo.password,
                &*uri.vhost,
                uri.query.heartbeat
            ),
            (5673, "a,b", "shop", Some(3))
        );
    }

    #[test]
    fn a_bad_url_is_never_quoted() {
        for url in [
            "app:hunter2@host",
            "hunter2://host",
            "amqp://app:12/hunter2@host",
            "amqp://app:hunter2#x@host",
            "amqp://app:hunter2@host:port",
            "amqp://app:hunter2",
            "amqp://app:hunter2@host,",
        ] {
            let error = Broker::parse(url).err().expect(url);
            assert!(
                error.starts_with("the RabbitMQ URL is not valid"),
                "{error}"
            );
            assert!(!error.contains("hunter2"), "{error}");
        }
    }
}
