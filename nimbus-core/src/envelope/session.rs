//! Session keys, which every sender and consumer must spell alike.

use std::borrow::Cow;

use super::parse::Part;
use super::{Envelope, SESSION_HEADER, headers};
use crate::wire::guid;
use crate::wire::scan::{Scanner, scalar_text};
use crate::wire::spelling::same_name;

/// Broker headers by which a .NET sender is known where there is no envelope to ask.
const DOTNET_HEADERS: [&str; 3] = ["MT-Host-Info", "publishId", "x-dotnet-pub-seq-no"];

impl Envelope {
    /// The message's session key, in the canonical spelling. `key_field` gives its contract's
    /// `#[session_key]`.
    ///
    /// MassTransit copies a consumed message's headers onto whatever the consumer sends, so from
    /// such a library the header may be the key of an earlier message. It then counts only where
    /// the body has no key and the sender was no consumer.
    #[doc(hidden)]
    pub fn session<'a>(
        &'a self,
        key_field: impl FnOnce() -> Option<&'static str>,
        broker_headers: &'a [(String, String)],
    ) -> Option<Cow<'a, str>> {
        let in_body = || session_key(self.body(), key_field()?).map(Cow::Owned);
        let stated = (self.session_header())
            .or_else(|| headers::find(broker_headers, SESSION_HEADER))
            .map(canonical_key);
        match stated {
            None => in_body(),
            Some(_) if !self.is_from_another_library() => stated,
            Some(_) => in_body().or(stated.filter(|_| self.is_from_outside_a_consumer())),
        }
    }

    fn is_from_another_library(&self) -> bool {
        let host = self.part(Part::Host).unwrap_or_default();
        // As Nimbus writes it, which spares its own messages the parsing.
        !host.contains(r#""massTransitVersion":"Nimbus "#)
            && (self.host().and_then(|host| host.mass_transit_version))
                .is_some_and(|version| !version.is_empty() && !version.starts_with("Nimbus"))
    }

    /// A consumer sends from its endpoint's address, and other code from that of the bus itself.
    fn is_from_outside_a_consumer(&self) -> bool {
        (self.source_address())
            .is_some_and(|address| address.contains("_bus_") && address.contains("temporary=true"))
    }
}

/// The session of a delivery that cannot be read, unless it may be an earlier message's.
pub fn session_of_unreadable(broker_headers: &[(String, String)]) -> Option<Cow<'_, str>> {
    let has = |name: &&str| headers::find(broker_headers, name).is_some();
    let stated = headers::find(broker_headers, SESSION_HEADER);
    stated
        .filter(|_| !DOTNET_HEADERS.iter().any(has))
        .map(canonical_key)
}

/// The key that the top-level `field` of `body` holds, if that is a string, a number or a boolean.
pub fn session_key(body: &[u8], field: &str) -> Option<String> {
    let mut similar = None;
    for (key, value) in Scanner::new(str::from_utf8(body).ok()?).members() {
        if key == field {
            similar = Some(value);
            break;
        }
        if similar.is_none() && same_name(&key, field) {
            similar = Some(value);
        }
    }
    Some(canonical_key(&scalar_text(similar?)?).into_owned())
}

/// One spelling for a key: a GUID in lower case with hyphens, and anything else as it is.
pub fn canonical_key(key: &str) -> Cow<'_, str> {
    guid::respell(key).map_or(Cow::Borrowed(key), Cow::Owned)
}
