//! AMQP messages, to and from the bus's.

use std::time::SystemTime;

use bytes::Bytes;
use fe2o3_amqp::types::messaging::message::__private::Serializable;
use fe2o3_amqp::types::messaging::{
    AmqpValue, ApplicationProperties, Body, Data, Header, Message, MessageId,
    Properties as AmqpProperties,
};
use fe2o3_amqp::types::primitives::{OrderedMap, SimpleValue, Timestamp, Value};
use nimbus_core::transport::{Destination, Outgoing, Properties};

use crate::failure::{Cause, Result};
use crate::names::{MARKED, MARKER_PREFIX, SESSION, TOPIC_PROPERTY};

const ENVELOPE: &str = "application/vnd.masstransit+json";
const LONGEST_ID: usize = 128;
/// Service Bus allows 32 KB for one property and 64 KB for all, its own included.
const LONGEST_HEADER: usize = 30_000;
const ALL_HEADERS: usize = 60_000;

type Headers = OrderedMap<String, SimpleValue>;

/// A header of the user's must not route a copy to another contract's subscribers.
fn is_routing(name: &str) -> bool {
    let start = name.get(..MARKER_PREFIX.len()).unwrap_or_default();
    name.eq_ignore_ascii_case(TOPIC_PROPERTY) || start.eq_ignore_ascii_case(MARKER_PREFIX)
}

/// A message of at most `limit` bytes. Headers that do not fit are left out, the largest first:
/// the envelope has them too, and a message that has arrived must fit into `_error`.
pub(crate) fn write(outgoing: &Outgoing, limit: usize) -> Result<Message<Data>> {
    let mut message = bare(outgoing);
    let is_aside = matches!(
        outgoing.destination,
        Destination::Error(_) | Destination::Skipped(_)
    );
    if is_aside && size(&message) > limit {
        (message.header, message.properties) = (None, None);
        message.application_properties = None;
    }
    let Some(room) = limit.checked_sub(size(&message)) else {
        return Err(Cause::TooLarge.because(format_args!(
            "the message has {} bytes with its properties, and this namespace allows {limit}. \
             Send a reference to the data, or use the Premium tier",
            size(&message)
        )));
    };
    if let Some(ApplicationProperties(properties)) = &mut message.application_properties {
        let routing: usize = properties.iter().map(weight).sum();
        // A map's own length takes more bytes as it grows.
        let mut room = room
            .min(ALL_HEADERS.saturating_sub(routing))
            .saturating_sub(16);
        let mut headers = Vec::from_iter(headers(&outgoing.properties));
        headers.sort_by_cached_key(|(name, value)| weight((name, value)));
        for (name, value) in headers {
            let needed = weight((&name, &value));
            if needed <= room.min(LONGEST_HEADER) {
                room -= needed;
                properties.insert(name, value);
            }
        }
    }
    Ok(message)
}

fn size(message: &Message<Data>) -> usize {
    serde_amqp::serialized_size(&Serializable(message)).unwrap_or(usize::MAX)
}

fn weight((name, value): (&String, &SimpleValue)) -> usize {
    name.len() + 5 + serde_amqp::serialized_size(value).unwrap_or(ALL_HEADERS)
}

fn bare(outgoing: &Outgoing) -> Message<Data> {
    let given = &outgoing.properties;
    let short = |text: Option<&str>| text.filter(|it| it.len() <= LONGEST_ID).map(str::to_owned);
    let content_type = short(given.content_type.as_deref().or(Some(ENVELOPE)));
    let ttl = outgoing
        .time_to_live
        .map(|life| u32::try_from(life.as_millis()).unwrap_or(u32::MAX).max(1));
    // Microsoft's SDKs give a lifetime both ways.
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let after = |ttl: u32| Timestamp::from_milliseconds(now.as_millis() as i64 + i64::from(ttl));
    let mut routing = Headers::new();
    if let Destination::Topic(topic) = &outgoing.destination {
        routing.insert(TOPIC_PROPERTY.to_owned(), topic.name.as_str().into());
        for identity in topic.bases.iter().chain([&topic.name]) {
            routing.insert(format!("{MARKER_PREFIX}{identity}"), MARKED.into());
        }
    }
    Message::builder()
        .header(Header::builder().durable(true).ttl(ttl).build())
        .properties(AmqpProperties {
            message_id: short(given.message_id.as_deref()).map(MessageId::String),
            correlation_id: short(given.correlation_id.as_deref()).map(MessageId::String),
            reply_to: short(given.reply_to.as_deref()),
            content_type: content_type.filter(|it| it.is_ascii()).map(Into::into),
            creation_time: ttl.map(|_| after(0)),
            absolute_expiry_time: ttl.map(after),
            group_id: Some(SESSION.to_owned()),
            ..AmqpProperties::default()
        })
        .application_properties(ApplicationProperties(routing))
        .data(Data(outgoing.bytes.to_vec().into()))
        .build()
}

/// The headers as text, or with the type that they arrived with if they have not changed.
fn headers(given: &Properties) -> Headers {
    let native = given.native_headers.as_deref();
    let native: Headers = native
        .and_then(|bytes| serde_amqp::from_slice(bytes).ok())
        .unwrap_or_default();
    let mut headers = native;
    for (name, value) in &given.headers {
        if headers.get(name).and_then(as_text).as_ref() != Some(value) {
            headers.insert(name.clone(), value.as_str().into());
        }
    }
    headers
        .into_iter()
        .filter(|(name, _)| !is_routing(name))
        .collect()
}

pub(crate) fn read(message: Message<Body<Value>>) -> (Bytes, Properties) {
    let amqp = message.properties.unwrap_or_default();
    let mut properties = Properties::default();
    properties.message_id = amqp.message_id.and_then(id).map(Into::into);
    properties.correlation_id = amqp.correlation_id.and_then(id);
    properties.reply_to = amqp.reply_to;
    properties.content_type = amqp.content_type.map(|it| it.0).filter(|it| it != ENVELOPE);

    let all = message.application_properties.into_iter();
    let headers: Headers = all
        .flat_map(|it| it.0)
        .filter(|(name, _)| !is_routing(name))
        .collect();
    let texts = headers
        .iter()
        .map(|(name, value)| Some((name.clone(), as_text(value)?)));
    properties.headers = texts.flatten().collect();
    if headers
        .values()
        .any(|it| !matches!(it, SimpleValue::String(_)))
    {
        properties.native_headers = serde_amqp::to_vec(&headers).ok().map(Bytes::from);
    }

    let bytes = match message.body {
        Body::Data(sections) => {
            let sections = Vec::from_iter(sections.into_iter().map(|it| it.0.into_vec()));
            sections.concat()
        }
        Body::Value(AmqpValue(Value::String(text))) => text.into_bytes(),
        Body::Value(AmqpValue(Value::Binary(bytes))) => bytes.into_vec(),
        Body::Empty => Vec::new(),
        // No envelope, so the bus sets it aside. In AMQP's encoding nothing of it is lost.
        other => serde_amqp::to_vec(&other).unwrap_or_default(),
    };
    (bytes.into(), properties)
}

fn id(id: MessageId) -> Option<String> {
    match id {
        MessageId::String(text) => Some(text),
        MessageId::Ulong(number) => Some(number.to_string()),
        MessageId::Uuid(uuid) => Some(format!("{uuid:x}")),
        MessageId::Binary(bytes) => String::from_utf8(bytes.into_vec()).ok(),
    }
}

fn as_text(value: &SimpleValue) -> Option<String> {
    Some(match value {
        SimpleValue::String(text) => text.clone(),
        SimpleValue::Symbol(text) => text.0.clone(),
        SimpleValue::Binary(bytes) => str::from_utf8(bytes).ok()?.to_owned(),
        SimpleValue::Uuid(uuid) => format!("{uuid:x}"),
        SimpleValue::Bool(flag) => flag.to_string(),
        SimpleValue::Float(number) => number.to_string(),
        SimpleValue::Double(number) => number.to_string(),
        SimpleValue::Ulong(number) => number.to_string(),
        other => integer(&other.clone().into())?.to_string(),
    })
}

/// AMQP has many kinds of integer, and peers differ in which they choose.
pub(crate) fn integer(value: &Value) -> Option<i64> {
    Some(match *value {
        Value::Byte(number) => number.into(),
        Value::Ubyte(number) => number.into(),
        Value::Short(number) => number.into(),
        Value::Ushort(number) => number.into(),
        Value::Int(number) => number.into(),
        Value::Uint(number) => number.into(),
        Value::Long(number) => number,
        Value::Timestamp(ref time) => time.milliseconds(),
        _ => return None,
    })
}
