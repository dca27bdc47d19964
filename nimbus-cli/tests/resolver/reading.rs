//! `nb messages` and `nb show`.

use nimbus_core::store::Change;

use crate::postgres::Cluster;
use crate::shop::*;

#[test]
fn the_manual_shows_the_real_output() {
    let shop = Shop::new();
    for words in ["messages".to_owned(), format!("show {FAILED}")] {
        assert_in_manual(&words, &shop.nb(&words).out);
    }
}

#[test]
fn each_filter_narrows_the_list() {
    let shop = Shop::new();
    shop.apply(
        "audit",
        &[Change::Admit(arrival("other", "Noted", "A-9", 500))],
    );
    for (filter, expected) in [
        ("--endpoint audit", &["other"][..]),
        ("--type chargepayment", &[COMPLETED, FAILED]),
        ("--type Shop.Billing:RefundPayment", &[DEFERRED]),
        ("--type urn:message:Shop.Billing:RefundPayment", &[DEFERRED]),
        ("--status failed", &[FAILED]),
        ("--status dead-lettered", &[]),
        ("--session A-1", &[DEFERRED, FAILED]),
        ("--conversation checkout-A-2", &[COMPLETED]),
        (
            "--since 2026-03-01T08:01Z --until 2026-03-01T09:02+01:00",
            &[DEFERRED],
        ),
        ("--since 30s", &[]),
        (
            "--since 36500d --until 2026-03-02 --type ChargePayment --session A-1",
            &[FAILED],
        ),
    ] {
        let found = shop.column(&format!("messages {filter}"), "messageId");
        assert_eq!(found, expected, "{filter}");
    }
}

#[test]
fn a_page_says_how_to_get_the_next() {
    let shop = Shop::new();
    let next = shop.json("messages --limit 2")["nextBefore"].clone();
    let hint = format!("For older ones, add --before {next}\n");
    assert!(shop.nb("messages --limit 2").out.ends_with(&hint));
    let rest = format!("messages --limit 1 --before {next}");
    assert_eq!(shop.column(&rest, "messageId"), [FAILED]);
    assert!(shop.json(&rest)["nextBefore"].is_null());
}

#[test]
fn mistakes_are_named() {
    let shop = Shop::new();
    let mut twin = arrival("twin", "", "B-1", 0);
    twin.message_type = "urn:message:Old:RefundPayment".into();
    shop.apply("billing", &[Change::Admit(twin)]);
    for (words, code, said) in [
        ("messages --status done", 2, "use Pending, Completed"),
        ("messages --since yesterday", 2, "such as 15m"),
        ("messages --since 99999999999999999d", 2, "such as 15m"),
        ("messages --limit 0", 2, "--limit"),
        (
            "messages --type RefundPayment",
            2,
            "urn:message:Old:RefundPayment",
        ),
        ("messages --type Charge", 0, "no type `Charge`, only: "),
        (
            "messages --endpoint biling",
            0,
            "no endpoint `biling`, only: billing",
        ),
        ("messages --store=", 2, "NIMBUS_STORE"),
        (
            "messages --store shop.db",
            2,
            "must look like sqlite://PATH",
        ),
        ("show nothing", 1, "has no message nothing."),
    ] {
        let ran = shop.nb(words);
        assert!(
            ran.code == code && ran.err.contains(said),
            "{words}: {}",
            ran.err
        );
    }
}

#[test]
fn a_mistyped_path_creates_nothing() {
    let shop = Shop::empty();
    for words in ["messages", "show x", "resubmit x", "skip --all --yes"] {
        let ran = shop.nb(&format!("{words} --store sqlite://shpo.db?mode=rwc"));
        assert_eq!(ran.code, 2);
        assert!(
            ran.err.contains("there is no store at sqlite://shpo.db"),
            "{}",
            ran.err
        );
    }
    assert_eq!(shop.folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn show_finds_a_guid_in_any_spelling_at_every_endpoint() {
    let shop = Shop::new();
    shop.apply(
        "audit",
        &[Change::Admit(arrival(FAILED, "ChargePayment", "A-1", 0))],
    );
    let shown = shop.json(&format!("show {}", FAILED.to_uppercase()));
    let [billing, audit] = &shown["records"].as_array().unwrap()[..] else {
        panic!("{shown}");
    };
    assert_eq!(billing["attempts"][0]["error"], "card declined");
    assert_eq!(billing["waiting"][0]["messageId"], DEFERRED);
    assert_eq!(audit["status"], "Pending");
    let deferred = shop.json(&format!("show {DEFERRED}"));
    assert_eq!(deferred["records"][0]["blockedBy"], FAILED);
    let shown = shop.json(&format!("show {FAILED} --endpoint audit"));
    assert_eq!(
        shown["records"].as_array().unwrap(),
        std::slice::from_ref(audit)
    );
}

#[test]
fn no_text_of_a_message_drives_the_terminal() {
    let shop = Shop::empty();
    let nasty = "\u{1b}[2J\u{9b}31m\u{7}\0\r\u{7f}\u{202e}\nForged";
    let mut message = arrival("odd", nasty, nasty, 0);
    let bytes = [nasty.as_bytes(), b"\xff\x9b"].concat();
    message.bytes = bytes.clone().into();
    let behind = arrival(nasty, nasty, nasty, 1);
    shop.apply(
        nasty,
        &[
            Change::Admit(message),
            Change::Admit(behind),
            failure("odd", nasty),
        ],
    );

    for words in [
        "messages",
        "show odd",
        "messages --type x --endpoint y",
        "skip --all",
    ] {
        for format in ["text", "json"] {
            let ran = shop.nb_typing(&format!("{words} --format {format}"), "n\n");
            let all = String::from_utf8(ran.bytes).unwrap() + &ran.err;
            let acts = |c: char| (c.is_control() && c != '\n') || c == '\u{202e}';
            assert!(all.contains("[2J"), "{words}: {all}");
            assert!(
                !all.contains(acts) && !all.contains("\nForged"),
                "{words}: {all:?}"
            );
        }
    }
    let shown = &shop.json("show odd")["records"][0];
    assert_eq!(shown["reason"], nasty);
    assert!(
        shown["envelopeBase64"]
            .as_str()
            .unwrap()
            .starts_with("G1sy")
    );
    assert_eq!(shop.nb("show odd --raw").bytes, bytes);
}

#[test]
fn huge_texts_do_not_flood_the_terminal() {
    let shop = Shop::empty();
    let huge = "é".repeat(200_000);
    shop.apply(
        "billing",
        &[
            Change::Admit(arrival("big", &huge, &huge, 0)),
            failure("big", &huge),
        ],
    );
    assert!((1..1000).contains(&shop.nb("messages").out.len()));
    let shown = shop.nb("show big").out;
    assert!(shown.len() < 100_000 && shown.ends_with("--raw writes all of it\n"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn no_password_is_printed() {
    let (cluster, mut shop) = (Cluster::shared(), Shop::empty());
    shop.url = cluster.create_database();
    let missing = shop.nb("messages");
    assert!(
        missing
            .err
            .contains("there is no store at postgres://nimbus@127.0.0.1")
    );
    shop.apply("billing", &[]);
    for ran in [missing, shop.nb("show x"), shop.nb("messages --help")] {
        let all = ran.out + &ran.err;
        assert!(
            all.contains("postgres://") && !all.contains(cluster.password()),
            "{all}"
        );
    }
}
