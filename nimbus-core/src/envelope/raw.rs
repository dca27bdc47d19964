//! MassTransit's raw JSON, where the body is the message and the metadata is in transport headers.

use bytes::Bytes;

use super::{Draft, Envelope, Headers, Host, check_size, encoding, headers, parse};
use crate::{Limits, ReadError, WriteError};

const TYPE_HEADER: &str = "MT-MessageType";
const UNTYPED_ADVICE: &str = "if it is raw JSON, its sender must add the header `MT-MessageType`, \
    as MassTransit does with `RawSerializerOptions.AddTransportHeaders`";

impl Envelope {
    /// Reads what a broker delivered: an envelope, or raw JSON whose headers name its type.
    #[doc(hidden)]
    pub fn from_delivery(
        bytes: Bytes,
        broker_headers: &[(String, String)],
        limits: &Limits,
    ) -> Result<Self, ReadError> {
        match Self::from_bytes(bytes.clone(), limits) {
            Ok(envelope) if envelope.message_types().next().is_some() => Ok(envelope),
            _ if headers::find(broker_headers, TYPE_HEADER).is_some() => {
                Self::from_raw_json(bytes, broker_headers, limits)
            }
            Err(ReadError::NotEnvelope { reason }) => Err(ReadError::NotEnvelope {
                reason: format!("{reason}; {UNTYPED_ADVICE}"),
            }),
            other => other,
        }
    }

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
        let urns = take(TYPE_HEADER).unwrap_or_default().split(';');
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
