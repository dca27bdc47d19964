//! Which headers are the user's, and which are about the one message that carries them.

use super::{SESSION_HEADER, TRACE_HEADERS};

/// Trace baggage: the one `MT-` header that flows on.
const BAGGAGE_HEADER: &str = "MT-Activity-Correlation-Context";

/// What brokers, their plugins and their clients add or obey. In a raw message these cannot be told
/// from the user's by their place, and a user's own names start with `x-` too.
const OF_ONE_DELIVERY: &[&str] = &[
    "BCC",
    "CC",
    "content_type",
    "DeadLetterErrorDescription",
    "DeadLetterReason",
    "Diagnostic-Id",
    "Nimbus-Reason",
    "publishId",
    "timestamp_in_ms",
    "x-acquired-count",
    "x-death",
    "x-deduplication-header",
    "x-delay",
    "x-delivery-count",
    "x-dotnet-pub-seq-no",
    "x-received-from",
    "x-routed-by",
];
const PREFIXES_OF_ONE_DELIVERY: &[&str] = &[
    "MT-",
    "x-first-death-",
    "x-last-death-",
    "x-opt-",
    "x-shovelled",
    "x-stream-",
];

/// Whether a message's header goes on to what its handlers send.
pub fn flows_on(name: &str) -> bool {
    let is = |other: &&str| name.eq_ignore_ascii_case(other);
    let starts_with = |prefix: &&str| {
        (name.get(..prefix.len())).is_some_and(|start| start.eq_ignore_ascii_case(prefix))
    };
    let stays = is(&SESSION_HEADER)
        || TRACE_HEADERS.iter().chain(OF_ONE_DELIVERY).any(is)
        || PREFIXES_OF_ONE_DELIVERY.iter().any(starts_with);
    !stays || is(&BAGGAGE_HEADER)
}

/// One of the headers that a broker carries beside the body, in any letter case.
pub(super) fn find<'a>(headers: &'a [(String, String)], name: &str) -> Option<&'a str> {
    let mut named = headers
        .iter()
        .filter(|(key, _)| key.eq_ignore_ascii_case(name));
    named.next().map(|(_, value)| value.as_str())
}
