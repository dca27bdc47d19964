//! The console as an operator uses it: in Chromium, beside a running service.

use nimbus_core::store::Change;
use serde_json::json;

use crate::service::{Service, charged, mend_card};
use crate::shop::{Shop, arrival, failure};
use crate::support::{Console, wait_until, webdriver::Browser};

const MARKUP: &str = "</pre><script>window.ran = 1</script><img src=x onerror='window.ran = 1'>";

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn an_operator_finds_a_failed_command_and_resubmits_it() {
    let shop = Shop::empty();
    let service = Service::start(&shop);
    for instalment in [1, 2] {
        service.charge("A-1", instalment, Some(MARKUP));
    }
    wait_until("the order is blocked", || {
        shop.statuses() == ["Deferred", "Failed"]
    });
    let token = "a token for this test";
    let console = Console::start(
        shop.command("console --port 0")
            .env("NIMBUS_CONSOLE_TOKEN", token),
    );
    let browser = Browser::start();

    browser.open(&format!("http://{}/", console.address));
    browser.type_in("//input[@name='name']", "ada");
    browser.type_in("//input[@name='token']", token);
    browser.click("//button[.='Sign in']");
    browser.sees("#heading", "1 message needs attention");
    browser.click("//nav/a[.='Messages']");
    browser.click("//select[@name='status']/option[.='Failed']");
    browser.click("//button[.='Search']");
    browser.sees("#results tbody tr:only-child", "Failed");
    assert_eq!(browser.eval("location.search"), "?status=Failed");
    browser.click("//table//a[.='ChargePayment']");

    browser.sees("#body .json", MARKUP);
    browser.sees("#reason", MARKUP);
    let elements = "document.querySelectorAll('main script, main img').length";
    assert_eq!(
        browser.eval(&format!("[{elements}, window.ran]")),
        json!([0, null])
    );

    mend_card("A-1");
    browser.click("//button[.='Resubmit']");
    browser.sees("#report", "Resubmitted 1 message.");
    browser.sees("#status", "Completed");
    browser.sees("#history", "Resubmitted by ada (console)");
    browser.sees("#history", "Attempt 2 succeeded");
    assert_eq!(browser.eval("location.search"), "");
    browser.click("//nav/a[.='Overview']");
    browser.sees("#tiles a:last-child strong", "2");
    assert_eq!(charged("A-1"), [1, 2]);

    browser.click("//nav/a[.='Catalog']");
    browser.sees("#contracts", "console::service::charge");
    assert_eq!(browser.complaints(), [""; 0]);
}

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn refreshing_keeps_what_the_operator_is_doing() {
    let shop = Shop::new();
    let console = Console::on(&shop);
    let browser = Browser::start();
    let fail = |id: &str, order: &str| {
        let arrival = Change::Admit(arrival(id, "ChargePayment", order, 200));
        shop.apply("billing", &[arrival, failure(id, MARKUP)]);
    };

    browser.open(&format!("http://{}/messages", console.address));
    browser.click("//tr[contains(., 'card declined')]//input");
    browser.type_in("//input[@name='session']", "half typ");
    browser.point_at(".brand");
    fail("later", "B-1");
    browser.sees("#results tbody tr:first-child", MARKUP);
    browser.sees("#results tr:has(td :checked)", "card declined");
    browser.sees("#selection", "1 selected");
    assert_eq!(browser.eval("document.activeElement.value"), "half typ");
    assert_eq!(
        browser.eval("document.querySelectorAll('main img').length"),
        0
    );

    // More than a page of new arrivals.
    let flood = (0..60).map(|n| Change::Admit(arrival(&format!("f-{n}"), "Ping", "C-1", 300)));
    shop.apply("other", &Vec::from_iter(flood));
    browser.sees("#pulse", "Show changes");
    browser.sees("#results tr:has(td :checked)", "card declined");

    browser.click("//tr[contains(., 'card declined')]//a[.='ChargePayment']");
    browser.click("//summary");
    browser.eval("getSelection().selectAllChildren(document.querySelector('#reason'))");
    assert_eq!(shop.nb(&format!("skip {}", crate::shop::FAILED)).code, 0);
    // A refresh that is asked for now must leave selected text alone.
    assert_eq!(
        browser.eval("refresh().then(() => String(getSelection()).trim())"),
        "card declined"
    );
    browser.sees("#status", "Failed");
    browser.eval("getSelection().empty()");
    browser.sees("#status", "Skipped");
    assert_eq!(
        browser.eval("document.querySelector('#envelope').open"),
        true
    );

    browser.click("//header//a[.='billing']");
    browser.click("//input[@data-all]");
    browser.click("//button[.='Skip selected…']");
    browser.click("//button[.='Skip 1 message']");
    browser.sees("#report", "Skipped 1 message.");

    console.stop();
    browser.sees("#trouble", "The console does not answer");
    browser.sees("#results", "RefundPayment");
    assert_eq!(browser.complaints(), [""; 0]);
}
