//! `/metrics` and `/health`, and the manual's alert rules.

use std::process::Command;
use std::time::{Duration, SystemTime};

use nimbus_core::store::Change;

use crate::access::{TOKEN, locked};
use crate::service::Service;
use crate::shop::{Shop, arrival, failure};
use crate::support::{Console, MANUAL};

fn value(metrics: &str, series: &str) -> u64 {
    let found = metrics.lines().find_map(|line| line.strip_prefix(series));
    found.expect(series).trim().parse().unwrap()
}

#[test]
fn metrics_give_counts_and_ages_with_zeros_for_what_is_well() {
    let shop = Shop::new();
    let mut waiting = arrival("w", "Ping", "C-1", 0);
    waiting.received_at = SystemTime::now() - Duration::from_secs(900);
    shop.apply("audit", &[Change::Admit(waiting)]);
    let reply = Console::on(&shop).page("/metrics");
    assert!(
        reply
            .header("content-type")
            .starts_with("text/plain; version=0.0.4")
    );
    for (series, expected) in [
        ("store_up", 1),
        (r#"blocked_sessions{endpoint="billing"}"#, 1),
        (r#"blocked_sessions{endpoint="audit"}"#, 0),
        (
            r#"stored_messages{endpoint="billing",status="Deferred"}"#,
            1,
        ),
        (r#"stored_messages{endpoint="audit",status="Failed"}"#, 0),
        (
            r#"oldest_message_age_seconds{endpoint="billing",status="Pending"}"#,
            0,
        ),
    ] {
        assert_eq!(
            value(reply.html(), &format!("nimbus_{series}")),
            expected,
            "{series}"
        );
    }
    let age = r#"nimbus_oldest_message_age_seconds{endpoint="audit",status="Pending"}"#;
    assert!((900..1800).contains(&value(reply.html(), age)));
}

#[test]
fn a_scraper_bears_the_token_and_can_do_nothing_else_with_it() {
    let shop = Shop::new();
    let console = locked(&shop, "");
    let bearing = |request, value: &str| console.send(request, &[("Authorization", value)], "");
    let refused = console.get("/metrics").is(401).lacks("billing");
    assert_eq!(refused.header("www-authenticate"), "Bearer");
    for wrong in ["Bearer wrong", "Bearer ", TOKEN, &format!("Basic {TOKEN}")] {
        bearing("GET /metrics", wrong).is(401);
    }
    let right = format!("Bearer {TOKEN}");
    bearing("GET /metrics", &right).is(200).says(&["billing"]);
    bearing("GET /messages", &right).is(401);
    assert_eq!(console.page("/health").html(), "ok\n");
}

#[test]
#[ignore = "needs promtool"]
fn prometheus_accepts_the_metrics_and_the_manuals_rules_fire() {
    let shop = Shop::new();
    drop(Service::start(&shop));
    let odd = [
        Change::Admit(arrival("x", "Ping", "C-1", 0)),
        failure("x", "no"),
    ];
    shop.apply("quote\" back\\ line\n é", &odd);
    let metrics = Console::on(&shop).page("/metrics");
    let path = |name: &str| shop.folder.path().join(name);
    let promtool = |words: &str| {
        let mut command = Command::new("promtool");
        command.args(words.split(' ')).current_dir(&shop.folder);
        let input = std::fs::File::open(path("metrics")).unwrap();
        let ran = command
            .stdin(input)
            .output()
            .expect("promtool must be on the PATH");
        let said = [ran.stdout, ran.stderr].concat();
        assert!(
            ran.status.success(),
            "{words}: {}",
            String::from_utf8_lossy(&said)
        );
    };
    std::fs::write(path("metrics"), metrics.html()).unwrap();
    promtool("check metrics");

    let (_, rules) = MANUAL.split_once("```yaml\n").unwrap();
    std::fs::write(path("rules.yml"), rules.split_once("```").unwrap().0).unwrap();
    promtool("check rules rules.yml");

    // An hour of what the console gives with a service that has stopped, and with no store.
    let metrics = Console::on(&shop).page("/metrics");
    let case = |metrics: &str, firing: &[(&str, u32)]| {
        let samples = metrics.lines().filter(|line| !line.starts_with('#'));
        let series = samples.map(|line| {
            let (series, value) = line.rsplit_once(' ').unwrap();
            serde_json::json!({ "series": series, "values": format!("{value}+0x60") })
        });
        let expected = firing.iter().map(|(name, count)| {
            serde_json::json!({ "labels": format!("{{alertname=\"{name}\"}}"), "value": count })
        });
        serde_json::json!({
            "interval": "1m",
            "input_series": Vec::from_iter(series),
            "promql_expr_test": [{
                "expr": "count by (alertname) (ALERTS{alertstate=\"firing\"})",
                "eval_time": "30m",
                "exp_samples": Vec::from_iter(expected),
            }],
        })
    };
    let tests = serde_json::json!({ "rule_files": ["rules.yml"], "tests": [
        case(metrics.html(), &[("NimbusSessionBlocked", 2), ("NimbusEndpointDown", 1)]),
        case("nimbus_store_up 0", &[("NimbusStoreDown", 1)]),
        case("nimbus_store_up 1", &[]),
    ] });
    std::fs::write(path("tests.yml"), tests.to_string()).unwrap();
    promtool("test rules tests.yml");
}
