//! Writing an envelope.

use std::time::SystemTime;

use bytes::Bytes;

use super::{Headers, SESSION_HEADER, TRACE_HEADERS, host};
use crate::wire::scan::plain_prefix;
use crate::wire::time::Moment;
use crate::wire::write::{append, check_size};
use crate::{Limits, WriteError};

/// What goes around a body. The fields are [`Envelope`](super::Envelope)'s.
///
/// Ids are written as given. MassTransit fails on one that is not a GUID.
#[derive(Clone, Copy, Debug, Default)]
#[expect(missing_docs, reason = "documented on `Envelope`")]
pub struct Draft<'a> {
    pub message_id: &'a str,
    pub request_id: Option<&'a str>,
    pub correlation_id: Option<&'a str>,
    pub conversation_id: Option<&'a str>,
    pub initiator_id: Option<&'a str>,
    pub source_address: Option<&'a str>,
    pub destination_address: Option<&'a str>,
    pub response_address: Option<&'a str>,
    pub fault_address: Option<&'a str>,
    pub message_types: &'a [String],
    pub sent_time: Option<SystemTime>,
    pub expiration_time: Option<SystemTime>,
    /// Those that are null are left out, as MassTransit leaves them out.
    pub headers: Option<&'a Headers>,
    /// Written as [`SESSION_HEADER`], in place of any such header in `headers`.
    pub session_key: Option<&'a str>,
    /// Written as both of [`TRACE_HEADERS`], in place of any such header in `headers`.
    pub trace_parent: Option<&'a str>,
}

impl Draft<'_> {
    /// The envelope around `body`, which must be JSON, with this process as its host.
    pub fn write(&self, body: &[u8], limits: &Limits) -> Result<Bytes, WriteError> {
        self.write_from(host::current_json(), body, limits)
    }

    pub(super) fn write_from(
        &self,
        host: &str,
        body: &[u8],
        limits: &Limits,
    ) -> Result<Bytes, WriteError> {
        let texts = [
            (
                "\"messageId\":",
                Some(self.message_id).filter(|id| !id.is_empty()),
            ),
            ("\"requestId\":", self.request_id),
            ("\"correlationId\":", self.correlation_id),
            ("\"conversationId\":", self.conversation_id),
            ("\"initiatorId\":", self.initiator_id),
            ("\"sourceAddress\":", self.source_address),
            ("\"destinationAddress\":", self.destination_address),
            ("\"responseAddress\":", self.response_address),
            ("\"faultAddress\":", self.fault_address),
        ];
        let times = [
            ("\"expirationTime\":\"", self.expiration_time),
            ("\"sentTime\":\"", self.sent_time),
        ];

        let keyed = texts
            .iter()
            .filter_map(|&(key, text)| Some(key.len() + text?.len() + 3));
        let size = keyed.sum::<usize>() + self.size_of_the_rest() + body.len() + host.len();
        let mut out = Vec::with_capacity(size);
        out.push(b'{');
        for (key, text) in texts {
            if let Some(text) = text {
                out.extend_from_slice(key.as_bytes());
                string(&mut out, text);
                out.push(b',');
            }
        }
        out.extend_from_slice(b"\"messageType\":[");
        for urn in self.message_types {
            string(&mut out, urn);
            out.push(b',');
        }
        close(&mut out, b"],\"message\":");
        out.extend_from_slice(body);
        out.push(b',');
        for (key, time) in times {
            if let Some(time) = time {
                out.extend_from_slice(key.as_bytes());
                Moment::from(time).write(&mut out);
                out.extend_from_slice(b"\",");
            }
        }
        out.extend_from_slice(b"\"headers\":{");
        self.write_headers(&mut out, limits)?;
        close(&mut out, b"},\"host\":");
        out.extend_from_slice(host.as_bytes());
        out.push(b'}');

        check_size(out.len(), limits)?;
        Ok(out.into())
    }

    /// A close guess for the types, times, headers and brackets: stores keep the buffer as it is.
    fn size_of_the_rest(&self) -> usize {
        const BRACKETS_AND_KEYS: usize = 56;
        const TIME: usize = 50;
        /// A name of ours, or a value that is not text, with the punctuation.
        const HEADER: usize = 32;
        let types = self.message_types.iter().map(|urn| urn.len() + 3);
        let times = [self.sent_time, self.expiration_time]
            .into_iter()
            .flatten()
            .map(|_| TIME);
        let ours = [self.session_key, self.trace_parent, self.trace_parent]
            .into_iter()
            .flatten()
            .map(str::len);
        let others = (self.headers.into_iter().flatten())
            .map(|(name, value)| name.len() + value.as_str().map_or(HEADER, str::len));
        let headers = ours.chain(others).map(|size| size + HEADER);
        BRACKETS_AND_KEYS + types.chain(times).chain(headers).sum::<usize>()
    }

    fn write_headers(&self, out: &mut Vec<u8>, limits: &Limits) -> Result<(), WriteError> {
        let ours = [
            (SESSION_HEADER, self.session_key),
            (TRACE_HEADERS[0], self.trace_parent),
            (TRACE_HEADERS[1], self.trace_parent),
        ];
        let ours = || ours.iter().filter_map(|&(name, text)| Some((name, text?)));
        for (name, text) in ours() {
            string(out, name);
            out.push(b':');
            string(out, text);
            out.push(b',');
        }

        let one_level_in = limits.with_max_depth(limits.inner_depth());
        for (name, value) in self.headers.into_iter().flatten() {
            if !value.is_null() && !ours().any(|(own, _)| own.eq_ignore_ascii_case(name)) {
                string(out, name);
                out.push(b':');
                // Depth is the only thing that can be wrong with a JSON value.
                append(out, value, &one_level_in).or(Err(WriteError::TooDeep {
                    limit: limits.depth(),
                }))?;
                out.push(b',');
            }
        }
        Ok(())
    }
}

/// Ends a list whose items are each followed by a comma.
fn close(out: &mut Vec<u8>, ending: &[u8]) {
    out.pop_if(|last| *last == b',');
    out.extend_from_slice(ending);
}

fn string(out: &mut Vec<u8>, text: &str) {
    if plain_prefix(text.as_bytes()) == text.len() {
        out.push(b'"');
        out.extend_from_slice(text.as_bytes());
        out.push(b'"');
    } else {
        out.extend_from_slice(serde_json::Value::from(text).to_string().as_bytes());
    }
}
