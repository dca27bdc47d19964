//! The broker's URL.

use std::fmt;

use lapin::uri::{AMQPScheme, AMQPUri};

/// Seconds. A silent peer is given up after twice this.
const HEARTBEAT: u16 = 15;

/// Where the broker is and how to log in. It is displayed without the password.
#[derive(Clone)]
pub(crate) struct Broker {
    pub(crate) uri: AMQPUri,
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
        let mut uri: AMQPUri = format!("{scheme}://{rest}")
            .parse()
            .map_err(|why: String| invalid(&why))?;
        // By the specification a trailing slash names the virtual host "", which nobody means.
        if uri.vhost.is_empty() {
            uri.vhost.push('/');
        }
        uri.query.heartbeat.get_or_insert(HEARTBEAT);
        Ok(Self { uri })
    }

    pub(crate) fn uses_tls(&self) -> bool {
        self.uri.scheme == AMQPScheme::AMQPS
    }

    /// The host as a URL spells it.
    pub(crate) fn host(&self) -> String {
        match &self.uri.authority.host {
            host if host.contains(':') => format!("[{host}]"),
            host => host.clone(),
        }
    }

    pub(crate) fn user(&self) -> &str {
        &self.uri.authority.userinfo.username
    }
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
        write!(f, "RabbitMQ at {}:{}", self.host(), self.uri.authority.port)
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
    fn a_bad_url_is_never_quoted() {
        for url in [
            "app:hunter2@host",
            "hunter2://host",
            "amqp://app:12/hunter2@host",
            "amqp://app:hunter2#x@host",
            "amqp://app:hunter2@host:port",
            "amqp://app:hunter2",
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
