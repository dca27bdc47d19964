//! An operator's new text for a failed message, checked against what its endpoint can read.

use nimbus_core::__tooling::envelope::{canonical_key, session_key};
use nimbus_core::__tooling::text::decode_text;
use nimbus_core::catalog::Catalog;
use nimbus_core::store::{Record, StoreError};
use nimbus_core::{Envelope, Limits, ReadError};
use nimbus_resolver::SqlStore;

use super::view::clip;
use crate::commands::verify::check_envelope;
use crate::contracts::Contracts;

/// What the new text replaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Part {
    /// The message within its envelope.
    Body,
    /// All that arrived.
    Envelope,
}

#[derive(Default)]
pub(crate) struct Revision {
    pub bytes: Vec<u8>,
    pub errors: Vec<String>,
    /// What would be ignored, such as a misspelt field, and was not so before.
    pub warnings: Vec<String>,
}

/// A message's text before its body, the body, and the text after it, if the envelope can be read.
pub(crate) fn around_body(bytes: &[u8]) -> Option<[String; 3]> {
    let text = decode_text(bytes).ok()?;
    let envelope = Envelope::from_slice(text.as_bytes()).ok()?;
    envelope.message_types().next()?;
    let start = envelope
        .as_bytes()
        .element_offset(envelope.body().first()?)?;
    let end = start + envelope.body().len();
    Some([text.get(..start)?, text.get(start..end)?, text.get(end..)?].map(str::to_owned))
}

impl Revision {
    pub(crate) async fn of(
        store: &SqlStore,
        record: &Record,
        part: Part,
        text: &str,
    ) -> Result<Self, StoreError> {
        let headers = store.broker_headers(record.summary.sequence).await?;
        let mut registered = store.catalogs().await?.into_iter();
        let own = registered.find(|each| each.endpoints.contains(&record.summary.endpoint));
        let checked = match own.map(|own| own.catalog) {
            Some(Ok(catalog)) => Self::check(record, &headers, &catalog, part, text.trim()),
            Some(Err(why)) => Err(format!("its endpoint's catalog cannot be read: {why}")),
            None => Err(
                "its endpoint has no catalog in the store to check it against: start the service"
                    .to_owned(),
            ),
        };
        Ok(checked.unwrap_or_else(|error| Self {
            errors: vec![error],
            ..Self::default()
        }))
    }

    fn check(
        record: &Record,
        headers: &[(String, String)],
        catalog: &Catalog,
        part: Part,
        text: &str,
    ) -> Result<Self, String> {
        let bytes = match (part, around_body(&record.bytes)) {
            (Part::Envelope, _) => text.as_bytes().to_vec(),
            (Part::Body, None) => {
                return Err(
                    "no body can be told from its envelope: replace the whole envelope".to_owned(),
                );
            }
            (Part::Body, Some([before, _, after])) => {
                // Alone, so that an error's line is the operator's and nothing spills into the envelope.
                serde_json::from_str::<&serde_json::value::RawValue>(text)
                    .map_err(|error| format!("the body is not JSON: {error}"))?;
                [&before, text, &after].concat().into_bytes()
            }
        };
        let read = |bytes: &[u8]| -> Result<_, ReadError> {
            Envelope::from_delivery(bytes.to_vec().into(), headers, &Limits::default())
        };
        let (old, new) = (
            read(&record.bytes).ok(),
            read(&bytes).map_err(|error| error.to_string())?,
        );
        let contracts = Contracts::of(catalog);
        let mut revision = Self {
            errors: changed_identity(record, old.as_ref(), &new, &contracts),
            warnings: Vec::new(),
            bytes,
        };
        let known = old
            .map(|old| check_envelope(&old, &contracts))
            .unwrap_or_default();
        for finding in check_envelope(&new, &contracts) {
            let line = format!("{}: {}", finding.path, finding.reason);
            if finding.is_error() {
                revision.errors.push(line);
            } else if !known.contains(&finding) {
                revision.warnings.push(line);
            }
        }
        Ok(revision)
    }
}

/// The record keeps its id and its place in its session, so the new text must not name others.
fn changed_identity(
    record: &Record,
    old: Option<&Envelope>,
    new: &Envelope,
    contracts: &Contracts,
) -> Vec<String> {
    let id = |envelope: &Envelope| {
        envelope
            .message_id()
            .map(|id| canonical_key(id).into_owned())
    };
    let stated_key = |envelope: &Envelope| {
        envelope
            .session_header()
            .map(|key| canonical_key(key).into_owned())
    };
    let key_in_body = |envelope: &Envelope| {
        let mut listed = envelope
            .message_types()
            .filter_map(|urn| contracts.find(urn));
        session_key(
            envelope.body(),
            listed.find_map(|each| each.entry.session_key.as_deref())?,
        )
    };
    let (summary, key) = (&record.summary, record.summary.session.as_ref());
    let checks = [
        (
            "message id",
            Some(&summary.message_id),
            old.and_then(id),
            id(new),
        ),
        (
            "session header",
            key,
            old.and_then(stated_key),
            stated_key(new),
        ),
        (
            "session key",
            key,
            old.and_then(key_in_body),
            key_in_body(new),
        ),
    ];
    let changed = checks.into_iter().filter_map(|(name, recorded, old, new)| {
        let recorded = recorded?;
        (new.is_some() && new != old && new.as_ref() != Some(recorded)).then(|| {
            format!(
                "the {name} must stay `{}`: for another, skip this message and send a new one",
                clip(recorded, 200)
            )
        })
    });
    changed.collect()
}
