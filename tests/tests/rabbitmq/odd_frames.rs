//! Messages that RabbitMQ passes on and the AMQP client cannot read.

use std::io::{Read, Write};
use std::net::TcpStream;

use nimbus_core::transport::{Destination, Health, Outgoing, Transport};
use nimbus_rabbitmq::RabbitMq;
use nimbus_tests::rabbitmq::{Node, PASSWORD, USER, Vhost};

use crate::support::*;

fn short(bytes: &[u8]) -> Vec<u8> {
    [&[bytes.len() as u8], bytes].concat()
}

fn long(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

/// A publisher that writes its own frames, as clients in other languages do.
pub struct Raw(TcpStream);

impl Raw {
    pub fn connect(vhost: &Vhost) -> Self {
        let mut raw = Self(TcpStream::connect(("127.0.0.1", Node::shared().port)).unwrap());
        raw.0.set_read_timeout(Some(PATIENCE)).unwrap();
        raw.0.write_all(b"AMQP\0\0\x09\x01").unwrap();
        raw.expect([10, 10]);
        let login = long(format!("\0{USER}\0{PASSWORD}").as_bytes());
        raw.method(
            0,
            [10, 11],
            &[&long(b""), &short(b"PLAIN"), &login, &short(b"en_US")],
        );
        raw.expect([10, 30]);
        raw.method(0, [10, 31], &[&[0, 9], &131_072_u32.to_be_bytes(), &[0, 0]]);
        raw.method(0, [10, 40], &[&short(vhost.name.as_bytes()), &[0, 0]]);
        raw.expect([10, 41]);
        raw.method(1, [20, 10], &[&[0]]);
        raw.expect([20, 11]);
        raw.method(1, [85, 10], &[&[0]]);
        raw.expect([85, 11]);
        raw
    }

    /// `properties` begins with their flags.
    pub fn publish(&mut self, exchange: &str, key: &[u8], properties: &[u8], body: &[u8]) {
        self.method(
            1,
            [60, 40],
            &[&[0, 0], &short(exchange.as_bytes()), &short(key), &[0]],
        );
        let size = (body.len() as u64).to_be_bytes();
        self.frame(2, 1, &[&[0, 60, 0, 0], &size[..], properties].concat());
        self.frame(3, 1, body);
        self.expect([60, 80]);
    }

    fn method(&mut self, channel: u8, [class, id]: [u8; 2], fields: &[&[u8]]) {
        self.frame(
            1,
            channel,
            &[&[0, class, 0, id], &fields.concat()[..]].concat(),
        );
    }

    fn frame(&mut self, kind: u8, channel: u8, payload: &[u8]) {
        self.0
            .write_all(&[&[kind, 0, channel], &long(payload)[..], &[0xce]].concat())
            .unwrap();
    }

    fn expect(&mut self, [class, id]: [u8; 2]) {
        let mut prefix = [0; 7];
        self.0.read_exact(&mut prefix).unwrap();
        let mut rest = vec![0; u32::from_be_bytes(*prefix.last_chunk().unwrap()) as usize + 1];
        self.0.read_exact(&mut rest).unwrap();
        assert_eq!(
            rest[..4],
            [0, class, 0, id],
            "{}",
            String::from_utf8_lossy(&rest)
        );
    }
}

pub const BINARY_CORRELATION_ID: &[u8] = b"\x04\0\x03\xff\xfe\0";

/// Headers alone: this entry, and `tenant`.
fn headers(name: &[u8], value: &[u8]) -> Vec<u8> {
    let entries = [&short(name), value, &short(b"tenant"), b"S", &long(b"acme")].concat();
    [&[0x20, 0], &long(&entries)[..]].concat()
}

#[tokio::test]
#[ignore = "needs RabbitMQ"]
async fn an_unreadable_frame_is_marked_can_be_set_aside_and_disturbs_nothing() {
    let vhost = vhost();
    let transport = RabbitMq::new(format!("{}?frame_max=16384", vhost.url())).timeout(PATIENCE);
    let service = Service::start(transport, &billing()).await;
    let (mut inbox, mut raw) = (service.receive("billing", 10).await, Raw::connect(&vhost));
    raw.publish("Shop:Charge", b"\xff", &[0, 0], b"a binary routing key");
    let held = inbox.next().await;
    assert_eq!(held.properties.defect, None);

    let nested = (0..200).fold(b"V".to_vec(), |inner, _| [b"A", &long(&inner)[..]].concat());
    let large = [b"S", &long(&[b'x'; 20_000])[..]].concat();
    let foreign = Foreign::connect(&vhost).await;
    for (properties, says, keeps) in [
        (
            BINARY_CORRELATION_ID.to_vec(),
            "`correlation_id` is not UTF-8",
            &["Nimbus-Original-correlation_id"][..],
        ),
        (
            headers(b"deep", &nested),
            "nested too deeply",
            &["Nimbus-Original-header-1", "tenant"],
        ),
        (
            headers(b"\xff", b"V"),
            "not UTF-8",
            &["Nimbus-Original-header-1", "tenant"],
        ),
        (
            headers(b"large", &large),
            "larger than a frame",
            &["tenant"],
        ),
    ] {
        raw.publish("Shop:Charge", b"", &properties, b"odd");
        service.send(&charge(), "next").await.unwrap();
        let odd = inbox.next().await;
        assert_mentions(odd.properties.defect.as_deref().unwrap(), &[says]);
        assert_eq!(inbox.take().await, "next");

        let mut aside = Outgoing::new(Destination::Error("billing".into()), odd.bytes);
        aside.properties = odd.properties;
        service.transport.send(aside).await.unwrap();
        let kept = foreign.get("billing_error").await;
        let names = kept
            .properties
            .headers()
            .iter()
            .flatten()
            .map(|(name, _)| name.as_str());
        assert_eq!(
            (&kept.data[..], &Vec::from_iter(names)[..]),
            (&b"odd"[..], keeps)
        );
    }
    assert_eq!(
        (held.receipt.is_stale(), service.transport.health()),
        (false, Health::Healthy)
    );
}
