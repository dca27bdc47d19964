//! Addresses, as envelopes spell them.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::broker::Broker;
use crate::names;

pub(crate) const DIRECT_REPLY_TO: &str = "amq.rabbitmq.reply-to";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b':');

/// The address of an exchange, in MassTransit's spelling.
pub(crate) fn of(broker: &Broker, name: &str) -> String {
    let (scheme, usual_port) = if broker.uses_tls() {
        ("rabbitmqs", 5671)
    } else {
        ("rabbitmq", 5672)
    };
    let port = match broker.uri.authority.port {
        port if port == usual_port => String::new(),
        port => format!(":{port}"),
    };
    let vhost = match broker.uri.vhost.as_str() {
        "/" => String::new(),
        vhost => format!("/{}", escape(vhost)),
    };
    format!("{scheme}://{}{port}{vhost}/{}", broker.host(), escape(name))
}

pub(crate) fn escape(segment: &str) -> impl std::fmt::Display {
    utf8_percent_encode(segment, ESCAPED)
}

/// Where an answer goes.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Recipient {
    Exchange(String),
    /// A queue, or a direct reply-to pseudo-queue, through the default exchange.
    Queue(String),
}

/// Reads a response or fault address of MassTransit or MyServiceBus.
///
/// Only its last segment counts, since the sender may know the broker by another host name.
pub(crate) fn recipient(address: &str, reply_to: Option<&str>) -> Option<Recipient> {
    let (scheme, rest) = address.trim().split(['?', '#']).next()?.split_once(':')?;
    let escaped = match scheme.to_ascii_lowercase().as_str() {
        "queue" | "exchange" | "topic" => rest,
        "rabbitmq" | "rabbitmqs" | "amqp" | "amqps" => rest.strip_prefix("//")?.rsplit_once('/')?.1,
        _ => return None,
    };
    let name = percent_decode_str(escaped).decode_utf8().ok()?;
    let usable = |name: &str| names::fits(name).then(|| name.to_owned());
    if name.starts_with(DIRECT_REPLY_TO) && name != DIRECT_REPLY_TO {
        usable(&name).map(Recipient::Queue)
    } else if name == DIRECT_REPLY_TO {
        usable(reply_to?).map(Recipient::Queue)
    } else {
        usable(&name).map(Recipient::Exchange)
    }
}

/// Whether the address ends with the process that listens there.
pub(crate) fn is_temporary(address: &str) -> bool {
    ["temporary=true", "autodelete=true", "durable=false"]
        .iter()
        .any(|option| has_option(address, option))
}

/// Whether the address asks its sender to declare a durable queue, as MassTransit then does.
pub(crate) fn names_a_queue(address: &str) -> bool {
    let is_queue = address
        .trim()
        .split_once(':')
        .is_some_and(|(scheme, _)| scheme.eq_ignore_ascii_case("queue"));
    (is_queue || has_option(address, "bind=true")) && !is_temporary(address)
}

fn has_option(address: &str, option: &str) -> bool {
    let query = address
        .trim()
        .split_once('?')
        .map_or("", |(_, query)| query);
    query
        .split('&')
        .any(|given| given.eq_ignore_ascii_case(option))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn addresses_are_spelled_as_masstransit_does() {
        for (url, expected) in [
            ("amqp://app:secret@host", "rabbitmq://host/Shop:Paid"),
            (
                "amqp://127.0.0.1:5682/read",
                "rabbitmq://127.0.0.1:5682/read/Shop:Paid",
            ),
            ("amqps://[::1]/a%2Fb", "rabbitmqs://[::1]/a%2Fb/Shop:Paid"),
        ] {
            assert_eq!(of(&Broker::parse(url).unwrap(), "Shop:Paid"), expected);
        }
    }

    #[test]
    fn every_spelling_of_an_exchange_is_read() {
        let own = of(&Broker::parse("amqp://host/v").unwrap(), "a/b é?");
        for (address, name) in [
            ("rabbitmq://h:5682/bus_1?temporary=true", "bus_1"),
            ("rabbitmq://h/vhost/Shop:Paid?bind=true", "Shop:Paid"),
            (
                "rabbitmq://h:5682/exchange/resp-1?durable=false&autodelete=true",
                "resp-1",
            ),
            ("exchange:resp-c?temporary=true", "resp-c"),
            ("queue:faults", "faults"),
            (&own, "a/b é?"),
        ] {
            assert_eq!(
                recipient(address, Some("unused")),
                Some(Recipient::Exchange(name.into()))
            );
        }
    }

    #[test]
    fn direct_reply_to_needs_the_amqp_property() {
        let address = "rabbitmq://h/amq.rabbitmq.reply-to";
        assert_eq!(
            recipient(address, Some("q")),
            Some(Recipient::Queue("q".into()))
        );
        assert_eq!(recipient(address, None), None);
    }

    #[test]
    fn what_names_no_exchange_is_not_a_recipient() {
        let long = format!("queue:{}", "x".repeat(256));
        for address in [
            "",
            "x",
            "rabbitmq://h",
            "rabbitmq://h/",
            "loopback://h/x",
            "queue:%00",
            "queue:%ff",
            &long,
        ] {
            assert_eq!(recipient(address, None), None, "{address}");
        }
    }
}
