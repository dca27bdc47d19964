//! A tired operator in a browser, among colleagues and outages.

use nimbus_core::store::Change;
use serde_json::json;

use crate::actions::{fail, fail_with};
use crate::postgres::Cluster;
use crate::shop::{Shop, arrival};
use crate::support::{Console, webdriver::Browser};

fn count(shop: &Shop, status: &str) -> usize {
    let words = format!("messages --limit 999 --status {status}");
    shop.column(&words, "messageId").len()
}

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn a_bulk_action_takes_only_what_the_operator_saw_and_chose() {
    let shop = Shop::new();
    let code = |n| if n < 15 { 503 } else { 402 };
    fail_with(&shop, 0..40, |n| format!("order B-{n}: HTTP {}", code(n)));
    let name = |n: u32| String::from_iter([n / 26, n % 26].map(|n| char::from(b'a' + n as u8)));
    fail_with(&shop, 100..220, |n| {
        format!("{}'s card was refused", name(n))
    });
    let console = Console::on(&shop);
    let browser = Browser::on(&console, "/failures");

    browser.click("//div[contains(., 'HTTP')]/div/a[.='Skip all…']");
    browser.sees("#errors .row:nth-of-type(1)", "25 ×");
    browser.sees("#errors .row:nth-of-type(2)", "order *: HTTP 503");
    browser.click("//div[contains(., 'HTTP 402')]/div/a[.='Skip only these…']");
    browser.click("//button[.='Skip 25 messages']");
    browser.sees("#report", "Skipped 25 messages.");
    assert_eq!(
        shop.column("messages --error 503", "status"),
        ["Failed"; 15]
    );

    browser.type_in("//input[@name='error']", "Card was refused\n");
    browser.click("//section[@id='results']//a[.='Resubmit all…']");
    browser.sees("#errors", "* card was refused");
    browser.click("//button[.='Resubmit 120 messages']");
    browser.sees("#report", "Resubmitted 120 messages.");

    browser.click("//a[.='Clear']");
    browser.sees("#results", "card was refused");
    browser.type_in("//input[@name='session']", "A-1 \n");
    browser.sees("#results", "RefundPayment");
    browser.click("//a[.='Skip all…']");
    browser.sees("#waiting", "This also gives up 1 deferred message");
    browser.click("//a[.='skip only the 1 failure']");
    browser.sees("#heading", "What waits behind it runs in order");
    browser.click("//button[.='Skip 1 message']");
    browser.sees("#report", "Skipped 1 message.");
    assert_eq!(
        shop.column("messages --session A-1", "status"),
        ["Pending", "Skipped"]
    );
    assert_eq!(browser.complaints(), [""; 0]);
}

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn no_click_lands_on_what_the_operator_did_not_aim_at() {
    let shop = Shop::empty();
    fail(&shop, 0..6, "no stock");
    let console = Console::on(&shop);
    let browser = Browser::on(&console, "/");

    // A colleague resolves the first row, while the pointer is on the second one's button.
    let (x, y) = browser.point_at("#s2 button");
    let aimed_at = format!("document.elementFromPoint({x}, {y}).closest('.row').id");
    assert_eq!(shop.nb("skip m-0").code, 0);
    browser.sees("#pulse", "Show changes");
    browser.sees("#s1[data-gone]", "B-0");
    assert_eq!(browser.eval(&aimed_at), "s2");
    browser.point_at(".brand");
    browser.sees("#blocked .row", "B-1");

    // The second click comes at once, or when the next row has moved up.
    for (button, pause, order) in [("#s2 button", 0, "B-1"), ("#s3 button", 300, "B-2")] {
        browser.double_click(button, pause);
        browser.sees("#report", "Resubmitted 1 message.");
        browser.sees("#report a", order);
    }
    browser.click("//div[@id='s4']//a[.='Skip…']");
    browser.sees("h1", "Skip 1 message?");
    browser.double_click("button.danger", 0);
    browser.sees("#report", "Skipped 1 message.");
    browser.click("//div[@id='report']//a");
    browser.sees("#status", "Skipped");
    assert_eq!(
        ["pending", "skipped"].map(|status| count(&shop, status)),
        [2, 2]
    );
    assert_eq!(browser.complaints(), [""; 0]);
}

#[test]
#[ignore = "needs Chromium, chromedriver and PostgreSQL"]
fn an_outage_is_in_sight_and_pages_recover_from_it() {
    let cluster = Cluster::new("fsync = off");
    let mut shop = Shop::empty();
    shop.url = cluster.create_database();
    fail(&shop, 0..20, "no stock");
    let console = Console::on(&shop);
    let browser = Browser::on(&console, "/sessions");
    let warning_is_in_sight = "(({ x, y }) => document.elementFromPoint(x + 20, y + 9).id)\
        (document.querySelector('#trouble').getBoundingClientRect())";

    browser.eval("scrollTo(0, 1e6)");
    cluster.crash();
    browser.sees("#trouble", "The store does not answer");
    assert_eq!(
        browser.eval(&format!("[scrollY > 500, {warning_is_in_sight}]")),
        json!([true, "trouble"])
    );
    let colleague = std::thread::scope(|scope| {
        let opening = scope.spawn(|| Browser::on(&console, "/confirm?action=skip&all=yes"));
        browser.click("//section[@id='s20']//button");
        opening.join().unwrap()
    });
    browser.sees("#report", "Nothing was changed, because the store failed");
    for each in [&browser, &colleague] {
        assert_eq!(each.eval("byId('pulse').innerText"), "Offline");
        assert_eq!(each.eval(warning_is_in_sight), "trouble");
    }

    cluster.restart();
    browser.sees("#heading", "Blocked sessions");
    browser.sees("#pulse", "Live");
    browser.sees("#report", "Nothing was changed");
    browser.eval("location.reload()");
    browser.sees("#s20", "Failed");
    assert_eq!(count(&shop, "failed"), 20);

    colleague.sees("h1", "Skip 20 messages?");
    fail(&shop, 20..25, "no stock");
    colleague.wait_for_two_rounds();
    colleague.click("//button[.='Skip 20 messages']");
    colleague.sees("#report", "Skipped 20 messages.");
    assert_eq!(browser.complaints(), [""; 0]);
}

#[test]
#[ignore = "needs Chromium and chromedriver"]
fn the_picker_and_the_navigation_work_by_keyboard_and_on_a_phone() {
    let shop = Shop::new();
    fail(&shop, 0..1200, "no stock");
    shop.apply("audit", &[Change::Admit(arrival("a", "Ping", "C-1", 0))]);
    let console = Console::on(&shop);
    let browser = Browser::on(&console, "/failures");

    // Down twice, then Tab and Enter.
    browser.type_in("//select", "\u{E015}\u{E015}");
    assert_eq!(browser.eval("location.search"), "");
    browser.type_in("//select", "\u{E004}\u{E007}");
    browser.sees("#groups .row", "card declined");
    assert_eq!(browser.eval("location.search"), "?endpoint=billing");
    browser.eval("history.back()");
    browser.sees("#groups .row", "no stock");
    browser.sees("select :checked", "All endpoints");

    let overflowing = "[...document.querySelectorAll('aside nav a, aside .count')].filter((each) => \
        each.getBoundingClientRect().right > document.querySelector('aside nav').getBoundingClientRect().right + 1).length";
    assert_eq!(browser.eval(overflowing), 0);
    browser.become_a_phone();
    for path in [
        "/",
        "/failures",
        "/sessions",
        "/messages",
        "/messages/1",
        "/catalog",
        "/services",
        "/waiting",
        "/messages/1/edit",
    ] {
        browser.open(&format!("http://{}{path}", console.address));
        let widths = format!("[{overflowing}, document.documentElement.scrollWidth]");
        assert_eq!(browser.eval(&widths), json!([0, 360]), "{path}");
    }
    browser.open(&format!("http://{}/messages", console.address));
    let key = "document.querySelector('#results td.mono').getBoundingClientRect().right < 360";
    assert_eq!(browser.eval(key), true);
}
