//! AMQP properties, to and from the bus's.

use std::borrow::Cow;
use std::collections::BTreeMap;

use bytes::Bytes;
use lapin::BasicProperties;
use lapin::types::generation::{gen_field_table, gen_value};
use lapin::types::parsing::parse_field_table;
use lapin::types::{AMQPValue, FieldTable, ShortString};
use nimbus_core::transport::{Outgoing, Properties};

use crate::admin::{table, text};
use crate::frames::DEFECT;

const ENVELOPE: &str = "application/vnd.masstransit+json";
/// Headers that the broker acts on. With the wrong type they close the channel, and `CC` and
/// `BCC` would route further copies.
const BROKERS_OWN: [&str; 4] = ["CC", "BCC", "x-delivery-count", "x-acquired-count"];
/// Headers that MassTransit reads as integers.
const INTEGERS: [&str; 2] = ["MT-Fault-RetryCount", "MT-Redelivery-Count"];
/// All properties share one frame. This much of it is kept for those that are not headers.
const RESERVED: usize = 2048;

pub(crate) fn read(amqp: &BasicProperties) -> Properties {
    let string =
        |value: &Option<ShortString>| value.as_ref().map(|value| value.as_str().to_owned());
    let mut properties = Properties::default();
    properties.message_id = amqp.message_id().as_ref().map(|id| id.as_str().into());
    properties.correlation_id = string(amqp.correlation_id());
    properties.reply_to = string(amqp.reply_to());
    let mut content_type = amqp
        .content_type()
        .as_ref()
        .map(|given| Cow::from(given.as_str()));
    let mut all_text = true;
    if let Some(table) = amqp.headers() {
        for (name, value) in table {
            let scalar = as_text(value);
            if name.as_str() == DEFECT {
                properties.defect = scalar.map(Cow::into_owned);
                continue;
            }
            all_text &= matches!(
                (value, &scalar),
                (AMQPValue::LongString(_), Some(Cow::Borrowed(_)))
            );
            properties
                .headers
                .extend(scalar.map(|text| (name.to_string(), text.into_owned())));
        }
        // MyServiceBus sets a header in place of the property.
        content_type = content_type.or_else(|| as_text(table.inner().get("content_type")?));
    }
    let further = further(amqp);
    if !all_text || !further.inner().is_empty() {
        properties.native_headers = encode(amqp.headers().as_ref(), &further);
    }
    properties.content_type = content_type
        .filter(|given| given != ENVELOPE)
        .map(Cow::into_owned);
    properties
}

/// How often a quorum queue has delivered the message before.
pub(crate) fn delivery_count(amqp: &BasicProperties) -> Option<u32> {
    let count = amqp.headers().as_ref()?.inner().get("x-delivery-count")?;
    as_text(count)?.parse().ok()
}

/// The properties that the bus has no use for, but a message that is set aside keeps. Its expiration
/// would drop it, and RabbitMQ refuses another user's `user_id`.
fn further(amqp: &BasicProperties) -> FieldTable {
    let string = |value: &Option<ShortString>| value.as_ref().map(|value| text(value.as_str()));
    let all = [
        ("priority", amqp.priority().map(AMQPValue::ShortShortUInt)),
        ("timestamp", amqp.timestamp().map(AMQPValue::Timestamp)),
        ("type", string(amqp.kind())),
        ("app_id", string(amqp.app_id())),
        ("content_encoding", string(amqp.content_encoding())),
    ];
    table(
        all.into_iter()
            .filter_map(|(name, value)| Some((name, value?))),
    )
}

fn with_further(mut amqp: BasicProperties, further: &FieldTable) -> BasicProperties {
    for (name, value) in further {
        let string = as_text(value).as_deref().and_then(short);
        amqp = match (name.as_str(), value, string) {
            ("priority", &AMQPValue::ShortShortUInt(priority), _) => amqp.with_priority(priority),
            ("timestamp", &AMQPValue::Timestamp(seconds), _) => amqp.with_timestamp(seconds),
            ("type", _, Some(kind)) => amqp.with_type(kind),
            ("app_id", _, Some(id)) => amqp.with_app_id(id),
            ("content_encoding", _, Some(encoding)) => amqp.with_content_encoding(encoding),
            _ => amqp,
        };
    }
    amqp
}

/// What does not fit into AMQP is left out: the envelope has it too.
pub(crate) fn write(message: &Outgoing, persistent: bool, frame_max: usize) -> BasicProperties {
    let given = &message.properties;
    let mut amqp = BasicProperties::default().with_delivery_mode(if persistent { 2 } else { 1 });
    let short_strings: [(_, fn(_, _) -> _); 4] = [
        (
            given.content_type.as_deref().or(Some(ENVELOPE)),
            BasicProperties::with_content_type,
        ),
        (
            given.message_id.as_deref(),
            BasicProperties::with_message_id,
        ),
        (
            given.correlation_id.as_deref(),
            BasicProperties::with_correlation_id,
        ),
        (given.reply_to.as_deref(), BasicProperties::with_reply_to),
    ];
    for (value, set) in short_strings {
        if let Some(value) = value.and_then(short) {
            amqp = set(amqp, value);
        }
    }
    if let Some(time_to_live) = message.time_to_live {
        let milliseconds = time_to_live.as_millis().clamp(1, u32::MAX.into());
        amqp = amqp.with_expiration(milliseconds.to_string().into());
    }
    let (native, further) = given
        .native_headers
        .as_deref()
        .and_then(decode)
        .unwrap_or_default();
    amqp = with_further(amqp, &further);
    let headers = headers(given, &native, frame_max.saturating_sub(RESERVED));
    if headers.is_empty() {
        amqp
    } else {
        amqp.with_headers(headers.into())
    }
}

fn headers(
    given: &Properties,
    native: &FieldTable,
    room: usize,
) -> BTreeMap<ShortString, AMQPValue> {
    let mut headers = native.inner().clone();
    for (name, value) in &given.headers {
        let unchanged = headers
            .get(name.as_str())
            .and_then(as_text)
            .is_some_and(|was| was == **value);
        let integer = INTEGERS
            .contains(&name.as_str())
            .then(|| value.parse().ok())
            .flatten();
        if let Some(name) = short(name).filter(|_| !unchanged) {
            headers.insert(
                name,
                integer.map_or_else(|| text(value), AMQPValue::LongInt),
            );
        }
    }
    headers.retain(|name, value| {
        let mangled_history = name.as_str() == "x-death" && value.as_array().is_none();
        short(name.as_str()).is_some()
            && !BROKERS_OWN.contains(&name.as_str())
            && name.as_str() != DEFECT
            && !mangled_history
    });
    shrink(&mut headers, room);
    headers
}

/// Halves the longest text until the headers fit: an oversized frame would end the connection.
fn shrink(headers: &mut BTreeMap<ShortString, AMQPValue>, room: usize) {
    let size = |(name, value): (&ShortString, &AMQPValue)| {
        let value = match value {
            AMQPValue::LongString(text) => text.len() + 5,
            other => gen_value(other)(Vec::new().into()).map_or(room, |out| out.write.len()),
        };
        name.len() + 1 + value
    };
    let mut total: usize = headers.iter().map(size).sum();
    if total <= room {
        return;
    }
    let mut by_size: std::collections::BinaryHeap<_> = headers
        .iter()
        .map(|entry| (size(entry), entry.0.clone()))
        .collect();
    while total > room
        && let Some((largest, name)) = by_size.pop()
    {
        total -= largest;
        let Some(AMQPValue::LongString(long)) = headers.remove(&name) else {
            continue;
        };
        if let Some(long) = str::from_utf8(long.as_bytes())
            .ok()
            .filter(|long| long.len() > 256)
        {
            let half = text(&long[..long.floor_char_boundary(long.len() / 2)]);
            total += size((&name, &half));
            by_size.push((size((&name, &half)), name.clone()));
            headers.insert(name, half);
        }
    }
}

fn short(value: &str) -> Option<ShortString> {
    lapin::types::is_sendable_short_string(value).then(|| value.into())
}

/// Two AMQP tables. Headers that cannot be written, for a NUL in a name, are left to their text.
fn encode(headers: Option<&FieldTable>, further: &FieldTable) -> Option<Bytes> {
    let written = |table: &FieldTable| Some(gen_field_table(table)(Vec::new().into()).ok()?.write);
    let headers: Vec<u8> = headers
        .and_then(written)
        .or_else(|| written(&FieldTable::default()))?;
    Some([headers, written(further)?].concat().into())
}

fn decode(bytes: &[u8]) -> Option<(FieldTable, FieldTable)> {
    let (rest, headers) = parse_field_table(bytes).ok()?;
    Some((
        headers,
        parse_field_table(rest)
            .map(|(_, further)| further)
            .unwrap_or_default(),
    ))
}

fn as_text(value: &AMQPValue) -> Option<Cow<'_, str>> {
    let scalar: &dyn ToString = match value {
        AMQPValue::LongString(text) => return Some(String::from_utf8_lossy(text.as_bytes())),
        // .NET clients often send text as bytes.
        AMQPValue::ByteArray(bytes) => return str::from_utf8(bytes.as_slice()).ok().map(Cow::from),
        AMQPValue::ShortString(text) => text,
        AMQPValue::Boolean(flag) => flag,
        AMQPValue::ShortShortInt(number) => number,
        AMQPValue::ShortShortUInt(number) => number,
        AMQPValue::ShortInt(number) => number,
        AMQPValue::ShortUInt(number) => number,
        AMQPValue::LongInt(number) => number,
        AMQPValue::LongUInt(number) => number,
        AMQPValue::LongLongInt(number) => number,
        AMQPValue::Timestamp(seconds) => seconds,
        AMQPValue::Float(number) => number,
        AMQPValue::Double(number) => number,
        AMQPValue::DecimalValue(decimal) => {
            &(f64::from(decimal.value) / 10_f64.powi(decimal.scale.into()))
        }
        AMQPValue::FieldArray(_) | AMQPValue::FieldTable(_) | AMQPValue::Void => return None,
    };
    Some(scalar.to_string().into())
}
