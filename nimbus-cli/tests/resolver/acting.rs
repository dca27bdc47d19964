//! `nb resubmit` and `nb skip`.

use std::io::{BufRead, BufReader, Write};

use nimbus_core::store::Change;
use serde_json::json;

use crate::shop::*;

const UNTOUCHED: [&str; 3] = ["Completed", "Deferred", "Failed"];

#[test]
fn a_repeated_resubmit_acts_once() {
    let shop = Shop::new();
    let words = format!("resubmit {FAILED}");
    let first = shop.nb(&words);
    assert_eq!(first.code, 0);
    assert_in_manual(&words, &first.out);
    assert_eq!(shop.statuses(), ["Completed", "Pending", "Pending"]);

    let second = shop.nb(&words);
    assert_eq!((second.code, &*second.out), (1, "Nothing was changed.\n"));
    assert!(
        second.err.contains("is Pending at billing"),
        "{}",
        second.err
    );
    let shown = shop.nb(&format!("show {FAILED}")).out;
    assert_eq!(shown.matches("resubmit by ops").count(), 1, "{shown}");
}

#[test]
fn operators_at_the_same_moment_act_once() {
    let shop = Shop::new();
    let verbs = ["resubmit", "skip", "resubmit", "skip"];
    let running = verbs.map(|verb| {
        shop.command(&format!("{verb} {FAILED} --by {verb}"))
            .spawn()
    });
    let mut codes = running.map(|nb| nb.unwrap().wait_with_output().unwrap().status.code());
    codes.sort();
    assert_eq!(codes, [0, 1, 1, 1].map(Some));
    let actions = &shop.json(&format!("show {FAILED}"))["records"][0]["actions"];
    assert_eq!(actions.as_array().unwrap().len(), 1);
    assert_eq!(actions[0]["by"], actions[0]["kind"]);
}

#[test]
fn a_filter_acts_only_after_a_yes() {
    let shop = Shop::new();
    let words = "skip --session A-1";
    for (typed, code) in [("n\n", 1), ("\n", 1), ("", 2)] {
        assert_eq!(shop.nb_typing(words, typed).code, code, "{typed:?}");
        assert_eq!(shop.statuses(), UNTOUCHED);
    }
    let ran = shop.nb_typing(words, "y\r\n");
    assert_in_manual(words, &format!("{}y\n{}", ran.err, ran.out));
    assert_eq!(shop.statuses(), ["Completed", "Skipped", "Skipped"]);
}

#[test]
fn a_yes_covers_only_what_was_counted() {
    let shop = Shop::new();
    let mut asking = shop.command("resubmit --all").spawn().unwrap();
    let mut question = String::new();
    let mut errors = BufReader::new(asking.stderr.take().unwrap());
    while !question.contains("Go on?") {
        assert_ne!(errors.read_line(&mut question).unwrap(), 0, "{question}");
    }
    assert!(question.contains("1 message (1 at billing)"), "{question}");

    // Meanwhile another operator resubmits it, it fails again, and so does a new one.
    let done = shop.json("resubmit --status failed --yes");
    assert_eq!(
        done,
        json!({ "action": "resubmit", "matched": 1, "acted": 1 })
    );
    let new = Change::Admit(arrival("new", "ChargePayment", "B-1", 200));
    shop.apply(
        "billing",
        &[failure(FAILED, "again"), new, failure("new", "no")],
    );

    asking.stdin.take().unwrap().write_all(b"yes\n").unwrap();
    let said = String::from_utf8(asking.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(
        said,
        "Nothing was changed. 1 message had changed in the meantime.\n"
    );
    assert_eq!(
        shop.statuses(),
        ["Failed", "Completed", "Deferred", "Failed"]
    );
}

#[test]
fn a_request_that_cannot_apply_says_why() {
    let shop = Shop::new();
    for (words, code, said) in [
        (
            "skip --yes".to_owned(),
            2,
            "an id, a filter such as --status failed, or --all",
        ),
        (
            "skip --status completed".into(),
            1,
            "skip takes only these statuses: Failed",
        ),
        ("skip --yes --error=".into(), 2, "some of the error's words"),
        (format!("skip {FAILED} --error timeout"), 1, "that matches"),
        ("skip missing".into(), 1, "has no message missing"),
        (
            format!("skip {FAILED} --endpoint biling"),
            1,
            "no endpoint `biling`",
        ),
        (format!("skip {COMPLETED}"), 1, "is Completed at billing"),
        (
            format!("resubmit {DEFERRED}"),
            1,
            &format!("the failure that blocks its session, {FAILED}"),
        ),
    ] {
        let ran = shop.nb(&words);
        assert!(
            ran.code == code && ran.err.contains(said),
            "{words}: {}",
            ran.err
        );
    }
    assert_eq!(shop.statuses(), UNTOUCHED);
}

#[test]
fn an_id_that_failed_at_two_endpoints_needs_one_named() {
    let shop = Shop::new();
    let copy = Change::Admit(arrival(FAILED, "ChargePayment", "A-1", 0));
    shop.apply("audit", &[copy, failure(FAILED, "disk full")]);
    let ran = shop.nb(&format!("skip {FAILED}"));
    assert!(
        ran.code == 2 && ran.err.contains("audit, billing with --endpoint"),
        "{}",
        ran.err
    );
    assert_eq!(shop.nb(&format!("skip {FAILED} --endpoint audit")).code, 0);
    assert_eq!(
        shop.statuses(),
        ["Skipped", "Completed", "Deferred", "Failed"]
    );
}

#[test]
fn failures_are_chosen_by_their_error() {
    let shop = Shop::new();
    for (id, error) in [("b", "HTTP 503"), ("c", "HTTP 402"), ("d", "http 503")] {
        let arrival = Change::Admit(arrival(id, "ChargePayment", id, 200));
        shop.apply("billing", &[arrival, failure(id, error)]);
    }
    let asked = shop.nb_typing("skip --error http", "n\n").err;
    assert!(
        asked.contains("1      Failed  HTTP 402") && !asked.contains("declined"),
        "{asked}"
    );
    assert_eq!(shop.json("resubmit --error HTTP*503 --yes")["acted"], 2);
    assert_eq!(shop.column("messages --error http", "messageId"), ["c"]);
    assert_eq!(
        shop.column("messages --error http --status pending", "messageId"),
        ["d", "b"]
    );
}
