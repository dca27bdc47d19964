//! MassTransit's raw JSON, where the body is the message and the metadata is in transport headers.

use bytes::Bytes;

use super::{Draft, Envelope, Headers, Host, check_size, encoding, parse};
use crate::{Limits, ReadError, WriteError};

impl Envelope {
    /// Wraps a raw message in an envelope, so that it can be stored and forwarded like any other.
    #[doc(hidden)]
    pub fn from_raw_json(
        body: Bytes,
        transport_headers: &[(String, String)],
        limits: &Limits,
    ) -> Result<Self, ReadError> {
        check_size(&body, limits)?;
        let text = encoding::decode(&body)?;
        let message = parse::check_json(&text, limits)?;

        let mut rest: Vec<_> = transport_headers.iter().collect();
        let mut take = |name: &str| {
            let position = rest
                .iter()
                .position(|(key, _)| key.eq_ignore_ascii_case(name))?;
            Some(rest.remove(position).1.as_str())
        };
        let urns = take("MT-MessageType").unwrap_or_default().split(';');
        let urns: Vec<_> = (urns.map(str::trim).filter(|urn| !urn.is_empty()))
            .map(str::to_owned)
            .collect();
        let host = take("MT-Host-Info").and_then(Host::read);
        let draft = Draft {
            message_id: take("MessageId").unwrap_or_default(),
            request_id: take("RequestId"),
            correlation_id: take("CorrelationId"),
            conversation_id: take("ConversationId"),
            initiator_id: take("MT-InitiatorId"),
            source_address: take("MT-Source-Address"),
            response_address: take("MT-Response-Address"),
            fault_address: take("MT-Fault-Address"),
            message_types: &urns,
            ..Draft::default()
        };
        let headers: Headers = (rest.into_iter())
            .map(|(name, value)| (name.clone(), value.as_str().into()))
            .collect();
        let draft = Draft {
            headers: Some(&headers),
            ..draft
        };

        let host = host.map_or_else(|| "null".to_owned(), |host| host.to_json());
        match draft.write_from(&host, message.as_bytes(), limits) {
            Ok(bytes) => Self::from_bytes(bytes, limits),
            Err(WriteError::TooLarge { size, limit }) => Err(ReadError::TooLarge { size, limit }),
            Err(other) => Err(ReadError::NotEnvelope {
                reason: other.to_string(),
            }),
        }
    }
}
