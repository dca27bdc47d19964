//! The text by which an outside job names the message that it was handed.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use uuid::Uuid;

/// It is signed rather than stored, so that it is good before the handler's outcome is, and the
/// same if the handler runs again.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Ticket {
    pub(crate) endpoint: String,
    pub(crate) message_id: String,
    /// Among the message's handoffs.
    pub(crate) position: usize,
}

impl Ticket {
    pub(crate) fn sign(&self, secret: u128) -> String {
        let (endpoint, id) = (
            BASE64.encode(&self.endpoint),
            BASE64.encode(&self.message_id),
        );
        let claim = format!("1.{endpoint}.{id}.{}", self.position);
        format!("{claim}.{:032x}", signature(secret, &claim))
    }

    /// `None` unless this store's secret signed exactly that text.
    pub(crate) fn verify(text: &str, secret: u128) -> Option<Self> {
        let (claim, signed) = text.trim().rsplit_once('.')?;
        // As numbers, so that the time it takes does not tell how much of it is right.
        if u128::from_str_radix(signed, 16).ok()? != signature(secret, claim) {
            return None;
        }
        let ["1", endpoint, id, position] = Vec::from_iter(claim.split('.'))[..] else {
            return None;
        };
        let decode = |part| String::from_utf8(BASE64.decode(part).ok()?).ok();
        Some(Self {
            endpoint: decode(endpoint)?,
            message_id: decode(id)?,
            position: position.parse().ok()?,
        })
    }
}

/// Hashed twice, so that no signature can be extended into another.
fn signature(secret: u128, claim: &str) -> u128 {
    let key = Uuid::from_u128(secret);
    Uuid::new_v5(&key, Uuid::new_v5(&key, claim.as_bytes()).as_bytes()).as_u128()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ticket() -> Ticket {
        Ticket {
            endpoint: "billing".into(),
            message_id: "a/b é".into(),
            position: 2,
        }
    }

    #[test]
    fn version_1_is_written_and_read() {
        let text = "1.YmlsbGluZw.YS9iIMOp.2.d171b59e8f8e554b952831675ad3ec11";
        assert_eq!(ticket().sign(7), text);
        assert_eq!(Ticket::verify(&format!(" {text}\n"), 7), Some(ticket()));
    }

    #[test]
    fn no_other_text_and_no_other_store_is_believed() {
        let text = ticket().sign(7);
        assert_eq!(Ticket::verify(&text, 8), None);
        for other in [
            &text.replace(".2.", ".3."),
            &text[..text.len() - 1],
            "",
            ".",
            "é.0",
        ] {
            assert_eq!(Ticket::verify(other, 7), None, "{other}");
        }
    }
}
