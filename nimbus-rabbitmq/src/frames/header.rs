//! Rewrites a message's properties so that lapin can read them, keeping what it can.

use lapin::protocol::basic::parse_properties;
use lapin::types::parsing::parse_field_table;

/// The header that says what was wrong.
pub(crate) const DEFECT: &str = "Nimbus-Defect";
/// With a property's name or a number: the header that keeps its bytes.
const ORIGINAL: &str = "Nimbus-Original-";
/// The class, the weight and the size of the body.
const FIXED: usize = 12;
/// Enough for the header [`DEFECT`].
const DEFECT_ROOM: usize = 256;

enum Field {
    Text(&'static str),
    Bytes(usize),
    Headers,
}

/// In the order of their flags, from the highest bit.
const FIELDS: [Field; 14] = [
    Field::Text("content_type"),
    Field::Text("content_encoding"),
    Field::Headers,
    Field::Bytes(1),
    Field::Bytes(1),
    Field::Text("correlation_id"),
    Field::Text("reply_to"),
    Field::Text("expiration"),
    Field::Text("message_id"),
    Field::Bytes(8),
    Field::Text("type"),
    Field::Text("user_id"),
    Field::Text("app_id"),
    Field::Text("cluster_id"),
];
const HEADERS: usize = 2;

/// The payload of a header frame anew, in at most `room` bytes, unless lapin can read it as it is.
pub(super) fn mend(payload: &[u8], room: usize) -> Option<Vec<u8>> {
    let (fixed, properties) = payload.split_at_checked(FIXED)?;
    if payload.len() <= room && matches!(parse_properties(properties), Ok(([], _))) {
        return None;
    }
    let mut parts = Parts::default();
    if parts.read(properties).is_none() {
        parts.defect = Some("its AMQP properties are malformed".to_owned());
    }
    Some([fixed, &parts.write(room - FIXED)].concat())
}

#[derive(Default)]
struct Parts<'a> {
    /// By position in [`FIELDS`], as they were written.
    fields: [Option<&'a [u8]>; FIELDS.len()],
    headers: Vec<Vec<u8>>,
    defect: Option<String>,
}

impl<'a> Parts<'a> {
    fn read(&mut self, properties: &'a [u8]) -> Option<()> {
        let (&flags, mut rest) = properties.split_first_chunk()?;
        for (position, field) in FIELDS.iter().enumerate() {
            if u16::from_be_bytes(flags) & flag(position) == 0 {
                continue;
            }
            let length = match field {
                Field::Text(_) => 1 + usize::from(*rest.first()?),
                Field::Bytes(length) => *length,
                Field::Headers => long_length(rest)?,
            };
            let written = rest.split_off(..length)?;
            match field {
                Field::Text(name) if str::from_utf8(&written[1..]).is_err() => {
                    self.keep_bytes(
                        name,
                        &written[1..],
                        format!("its AMQP property `{name}` is not UTF-8"),
                    );
                }
                Field::Headers => self.read_headers(&written[4..]),
                _ => self.fields[position] = Some(written),
            }
        }
        rest.is_empty().then_some(())
    }

    fn read_headers(&mut self, mut rest: &[u8]) {
        let mut unreadable = 0;
        while !rest.is_empty() {
            let length = entry_length(rest).unwrap_or(usize::MAX);
            let (written, after) = rest.split_at(length.min(rest.len()));
            if parse_field_table(&sized(written)[..]).is_ok() {
                self.headers.push(written.to_vec());
            } else {
                unreadable += 1;
                let name = format!("header-{unreadable}");
                let why =
                    "one of its AMQP headers is nested too deeply, or has a name that is not UTF-8";
                self.keep_bytes(&name, written, why.to_owned());
            }
            rest = after;
        }
    }

    fn keep_bytes(&mut self, name: &str, bytes: &[u8], defect: String) {
        self.headers
            .push(entry(&format!("{ORIGINAL}{name}"), b'x', bytes));
        self.defect.get_or_insert(defect);
    }

    fn write(mut self, room: usize) -> Vec<u8> {
        let fields = self.fields.iter().flatten().map(|field| field.len());
        let mut used = DEFECT_ROOM + fields.sum::<usize>();
        self.headers.sort_by_key(Vec::len);
        self.headers.retain(|header| {
            used += header.len();
            used <= room
        });
        let defect = self
            .defect
            .as_deref()
            .unwrap_or("its AMQP headers are larger than a frame, so the largest are left out");
        self.headers.push(entry(DEFECT, b'S', defect.as_bytes()));
        let table = sized(&self.headers.concat());
        let mut fields = self.fields;
        fields[HEADERS] = Some(&table);
        let present = (0..FIELDS.len()).filter(|&position| fields[position].is_some());
        let mut written = present.map(flag).sum::<u16>().to_be_bytes().to_vec();
        written.extend(fields.into_iter().flatten().flatten());
        written
    }
}

fn flag(position: usize) -> u16 {
    0x8000 >> position
}

/// Of a value that begins with its size.
fn long_length(bytes: &[u8]) -> Option<usize> {
    (u32::from_be_bytes(*bytes.first_chunk()?) as usize).checked_add(4)
}

fn entry_length(entry: &[u8]) -> Option<usize> {
    let name = 1 + usize::from(*entry.first()?);
    let (kind, value) = entry.get(name..)?.split_first()?;
    let value = match kind {
        b'V' => 0,
        b't' | b'b' | b'B' => 1,
        b's' | b'u' | b'U' => 2,
        b'I' | b'i' | b'f' => 4,
        b'D' => 5,
        b'l' | b'L' | b'd' | b'T' => 8,
        b'S' | b'x' | b'A' | b'F' => long_length(value)?,
        _ => return None,
    };
    value.checked_add(name + 1)
}

fn sized(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

fn entry(name: &str, kind: u8, value: &[u8]) -> Vec<u8> {
    [&[name.len() as u8], name.as_bytes(), &[kind], &sized(value)].concat()
}
