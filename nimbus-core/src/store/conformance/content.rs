//! No content may fail a call, change on the way, or be taken for other content.

use bytes::Bytes;

use super::probe::*;
use crate::store::{Action, ActionKind, Attempt, Status};

/// NUL, invalid UTF-8, nothing at all, and megabytes.
pub async fn any_bytes_are_kept_whole(store: Probe) {
    let large = Vec::from_iter((0..=255).cycle().take(5 << 20));
    let bodies = [&b""[..], b"\0", b"{\"a\":\"\0\xff\xc3\"}", &large];
    for (index, body) in bodies.map(Bytes::copy_from_slice).into_iter().enumerate() {
        let id = index.to_string();
        store
            .apply([admit_with(&id, |a| a.bytes = body.clone()), block(&id)])
            .await;
        store.resubmit(&id).await;
        assert!(store.record(&id).await.bytes == body, "body {id}");
        assert!(
            store.claim_whole(&[], 1, 0).await[0].bytes == body,
            "body {id}"
        );
    }
}

/// In every field that holds text.
pub async fn odd_texts_are_kept_and_told_apart(store: Probe) {
    let texts = [
        "",
        " ",
        "\0",
        "x",
        "x\0",
        "x\0y",
        "x%00",
        "x%2500",
        "X",
        "x ",
        "é",
        "e\u{301}",
        "%C3%A9",
        "\u{fffd}",
        "🦀",
        "%#",
        "1",
        "01",
        "1.0",
        "null",
        "NULL",
        "{a,b}",
        "\\",
        "\"",
        "$1",
        "?",
        "'); DROP TABLE messages; --",
        "\u{1b}[2J",
    ];
    keeps_apart(&store, &texts).await;
}

/// Far past what a database can index, and different only at the end.
pub async fn huge_texts_are_kept_and_told_apart(store: Probe) {
    // Text that repeats would be compressed to fit an index.
    let noise = |length: usize| {
        let numbers = (0..length as u64 / 16).map(|n| n.wrapping_mul(0x9E37_79B9_7F4A_7C15));
        String::from_iter(numbers.map(|number| format!("{number:016x}")))
    };
    let stems = [
        noise(240),
        noise(256),
        "\0".repeat(200),
        noise(9000),
        noise(1 << 20),
    ];
    let texts = stems.map(|stem| [format!("{stem}a"), format!("{stem}b")]);
    keeps_apart(
        &store,
        &Vec::from_iter(texts.iter().flatten().map(String::as_str)),
    )
    .await;
}

/// Uses each text as id, type, session, conversation, reason, error and operator.
async fn keeps_apart(store: &Probe, texts: &[&str]) {
    for (index, &text) in texts.iter().enumerate() {
        let arrival = admit_with(text, |arrival| {
            arrival.message_type = text.into();
            (arrival.session, arrival.conversation_id) = (Some(text.into()), Some(text.into()));
        });
        let attempt = Attempt {
            error: Some(text.into()),
            ..attempt(1)
        };
        let failure = finish_with(text, Status::Failed, |outcome| {
            (outcome.reason, outcome.attempt) = (Some(text.into()), Some(attempt));
            outcome.blocks = true;
        });
        // Every earlier text is a known id and a blocked session.
        assert_eq!(store.apply([arrival, failure]).await, [RUN], "text {index}");
    }
    for (index, &text) in texts.iter().enumerate() {
        let found = store.find(|query| {
            (query.message_type, query.session) = (Some(text.into()), Some(text.into()));
        });
        assert!(found.await == text, "text {index}");
        let behind = admit_with(&format!("behind {index}"), |a| {
            a.session = Some(text.into())
        });
        assert_eq!(store.apply([behind]).await, [BLOCKED], "text {index}");
        assert!(
            store
                .act(text, &Action::new(ActionKind::Resubmit, text, at(20)))
                .await
        );
        let claimed = store.claim_whole(&[], 9, 0).await;
        assert!(
            claimed.len() == 2 && &*claimed[0].message_id == text,
            "text {index}"
        );

        let record = store.record(text).await;
        let kept = [
            Some(record.summary.message_type),
            record.summary.session,
            record.summary.conversation_id,
            record.summary.reason,
            record.attempts[0].error.clone(),
            Some(record.actions[0].by.clone()),
        ];
        assert!(
            kept.iter().all(|kept| kept.as_deref() == Some(text)),
            "text {index}"
        );
    }
}

/// More than one statement could carry.
pub async fn a_batch_can_be_large(store: Probe) {
    let ids = Vec::from_iter((0..5000).map(|n| format!("a{n}")));
    let answers = store
        .apply(Vec::from_iter(ids.iter().map(|id| admit(id))))
        .await;
    assert!(answers.len() == ids.len() && answers.iter().all(|answer| *answer == RUN));
    store.apply([block("a0")]).await;
    assert_eq!(store.find(|q| q.status = Some(Status::Pending)).await, "");
    store.skip("a0").await;
    assert_eq!(store.find(|q| q.status = Some(Status::Deferred)).await, "");
    assert_eq!(store.claim(3, 0).await, "a1 a2 a3");
}
