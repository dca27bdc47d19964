//! The names that the console answers to.
//!
//! Any site can point its own name at 127.0.0.1 and then read what is served there as its own.
//! Such a request still carries that name in `Host`.

use std::net::IpAddr;

use anyhow::{Result, anyhow};
use axum::http::{HeaderMap, header, uri::Authority};

pub(crate) struct Hosts {
    bind: IpAddr,
    names: Vec<Host>,
}

/// Without a port, which a tunnel or a proxy changes.
#[derive(PartialEq)]
enum Host {
    Address(IpAddr),
    Name(String),
}

impl Host {
    fn parse(text: &str) -> Option<Self> {
        let authority: Authority = text.parse().ok().filter(|_| !text.contains(['@', '*']))?;
        let host = authority.host();
        Some(match host.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) => Self::Address(address.to_canonical()),
            Err(_) => Self::Name(host.trim_end_matches('.').to_ascii_lowercase()),
        })
    }

    fn is_loopback(&self) -> bool {
        match self {
            Self::Address(address) => address.is_loopback(),
            Self::Name(name) => name == "localhost",
        }
    }
}

impl Hosts {
    pub(super) fn new(bind: IpAddr, names: &[String]) -> Result<Self> {
        let names = names.iter().map(|name| {
            Host::parse(name).ok_or_else(|| {
                anyhow!("--allow-host takes one name, such as ops.example.com, with no scheme, user, path or wildcard")
            })
        });
        Ok(Self {
            bind: bind.to_canonical(),
            names: names.collect::<Result<_>>()?,
        })
    }

    /// The option that lets other machines in, if any does. A name means that a proxy does.
    pub(super) fn exposure(&self) -> Option<String> {
        if !self.bind.is_loopback() {
            return Some(format!("--bind {}", self.bind));
        }
        let named = self.names.iter().any(|name| !name.is_loopback());
        named.then(|| "--allow-host".to_owned())
    }

    pub(crate) fn allow(&self, headers: &HeaderMap) -> bool {
        Host::parse(host_header(headers)).is_some_and(|host| {
            // No site can take over an address as it can a name.
            let ours = |address| self.bind == address || self.bind.is_unspecified();
            host.is_loopback()
                || self.names.contains(&host)
                || matches!(host, Host::Address(address) if ours(address))
        })
    }
}

/// Empty unless there is exactly one.
pub(super) fn host_header(headers: &HeaderMap) -> &str {
    match Vec::from_iter(headers.get_all(header::HOST))[..] {
        [host] => host.to_str().unwrap_or_default(),
        _ => "",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hosts(bind: &str) -> Hosts {
        Hosts::new(bind.parse().unwrap(), &[]).unwrap()
    }

    fn allows(bind: &str, host: &str) -> bool {
        hosts(bind).allow(&HeaderMap::from_iter([(
            header::HOST,
            host.parse().unwrap(),
        )]))
    }

    #[test]
    fn only_loopback_is_private() {
        for bind in ["127.0.0.1", "127.8.0.3", "::1", "::ffff:127.0.0.1"] {
            assert_eq!(hosts(bind).exposure(), None, "{bind}");
        }
        for bind in ["0.0.0.0", "::", "192.0.2.7", "::ffff:192.0.2.7", "fe80::1"] {
            assert!(hosts(bind).exposure().is_some(), "{bind}");
        }
    }

    #[test]
    fn an_address_is_allowed_where_the_console_may_have_it() {
        assert!(allows("192.0.2.7", "192.0.2.7:7878"));
        assert!(!allows("192.0.2.7", "192.0.2.8:7878"));
        assert!(allows("0.0.0.0", "192.0.2.8"));
        assert!(allows("::", "[2001:db8::1]:80"));
        assert!(!allows("0.0.0.0", "ops.example.com"));
    }
}
