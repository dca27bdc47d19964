use std::cell::Cell;
use std::time::Duration;

use futures_util::future::join_all;
use nimbus_core::catalog::MessageEntry;

use crate::support::*;

async fn move_charge(double: &Double, command: &MessageEntry, from: &str) -> String {
    let (broker, after) = (
        broker(double).timeout(Duration::from_secs(15)),
        catalog(&[("payments", command)]),
    );
    printed(
        broker
            .provision(&after)
            .move_command("Charge", from, "payments")
            .await,
    )
}

fn bodies(double: &Double, queue: &str) -> Vec<Value> {
    double.entities()[queue]["messages"]
        .as_array()
        .cloned()
        .unwrap_or_default()
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn under_traffic_every_command_reaches_exactly_one_of_the_two_endpoints() {
    let double = Double::start();
    let sender = Service::start(broker(&double), &catalog(&[("billing", &charge())])).await;
    assert_mentions(
        &move_charge(&double, &charge(), "risk").await,
        &["belongs to the endpoint `billing`, not to `risk`"],
    );
    // Widens the gap between the old rule and the new.
    double.set(json!({"conflicts": 0.5, "throttling": 0}));

    let (moved, mut sent) = (Cell::new(false), Vec::new());
    let sending = async {
        for number in 0.. {
            let is_last = moved.get();
            sender.send(&charge(), &number.to_string()).await.unwrap();
            sent.push(json!(number.to_string()));
            if is_last {
                break;
            }
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
    };
    let moving = async {
        let report = move_charge(&double, &charge(), "billing").await;
        moved.set(true);
        report
    };
    let ((), report) = tokio::join!(sending, moving);
    let order = "- rule     Shop:Charge -> billing\n- claim    Shop:Charge -> billing\n\
                 + claim    Shop:Charge -> payments\n+ rule     Shop:Charge -> payments";
    assert_mentions(&report, &[order]);
    eventually("the last has arrived", || {
        bodies(&double, "payments").last() == sent.last()
    })
    .await;
    assert_eq!(
        [bodies(&double, "billing"), bodies(&double, "payments")].concat(),
        sent
    );

    assert_mentions(
        &move_charge(&double, &charge(), "billing").await,
        &["not-drained", "No changes."],
    );
    let refusal = Service::refusal(broker(&double), &catalog(&[("billing", &charge())])).await;
    assert_mentions(&refusal, &["belongs to the endpoint `payments`"]);
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn wherever_a_move_is_cut_short_senders_are_told_and_a_second_run_completes_it() {
    // After the pause, the removal of the old rule, the exchange of the claim, and the new rule.
    let cut_after = async |writes: u32| {
        let double = Double::start();
        let (before, after) = (
            catalog(&[("billing", &charge())]),
            catalog(&[("payments", &charge())]),
        );
        apply(&double, &before).await;
        let broker = broker(&double);
        broker
            .provision(&after)
            .prepare_move("Charge", "billing", "payments")
            .await
            .unwrap();
        double.set(json!({"writesLeft": writes}));
        broker
            .provision(&after)
            .move_command("Charge", "billing", "payments")
            .await
            .unwrap_err();
        double.set(json!({"writesLeft": null, "throttling": 0}));

        let impatient = broker.timeout(Duration::from_secs(6));
        let sender = Service::start(impatient, &catalog(&[]).with_message(charge())).await;
        let error = sender.send(&charge(), "held back").await.unwrap_err();
        assert_mentions(&error.to_string(), &["being moved", "nb topology move"]);
        assert_mentions(
            &move_charge(&double, &charge(), "billing").await,
            &["made."],
        );
        sender.send(&charge(), "moved").await.unwrap();
        holds(&double, "payments", json!(["moved"])).await;
        assert!(bodies(&double, "billing").is_empty());
    };
    join_all([1, 2, 3, 4].map(cut_after)).await;
}

#[tokio::test]
#[ignore = "needs Node.js"]
async fn a_keyed_command_moves_to_a_running_endpoint_only_when_the_old_one_has_finished() {
    let (double, command) = (Double::start(), keyed(charge()));
    let after = catalog(&[("payments", &command)]);
    let billing = Service::start(broker(&double), &catalog(&[("billing", &command)])).await;
    let prepared = broker(&double)
        .provision(&after)
        .prepare_move("Charge", "billing", "payments")
        .await;
    assert_mentions(&printed(prepared), &["Shop:Charge -> payments (prepared)"]);
    let payments = Service::start(broker(&double), &after).await;
    let mut new = payments.read("payments").await;
    billing.send(&command, "old").await.unwrap();

    let report = move_charge(&double, &command, "billing").await;
    assert_mentions(&report, &["conflict[not-ready]", "--unordered"]);
    billing.send(&command, "still old").await.unwrap();
    let mut old = billing.read("billing").await;
    assert_eq!([old.take().await, old.take().await], ["old", "still old"]);

    assert_mentions(
        &move_charge(&double, &command, "billing").await,
        &["4 changes made."],
    );
    billing.send(&command, "new").await.unwrap();
    assert_eq!(new.take().await, "new");
}
