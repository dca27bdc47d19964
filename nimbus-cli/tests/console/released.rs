//! A store that only released services have used. An operator's tool is often upgraded first.

use std::fs;

use sqlx::{AssertSqlSafe, ConnectOptions, Connection, sqlite::SqliteConnectOptions};

use crate::operations::{refuses, write};
use crate::postgres::Cluster;
use crate::service::Service;
use crate::shop::{Shop, block_on};
use crate::support::{Console, wait_until};

const NO_EDITS: &str = "until a service with this version of Nimbus has started on it";

/// `schema` gives a text that changes whenever a table, column or index is added.
fn it_is_read_and_repaired_and_never_migrated(shop: &Shop, schema: impl Fn() -> String) {
    let before = schema();
    for (words, code, says) in [
        ("messages --error declined", 0, "Failed, blocks"),
        ("show a1", 0, "card 7 declined"),
        ("services", 1, "Unknown"),
        ("scheduled", 0, "There are no scheduled messages"),
        ("handoffs", 0, "There are no open handoffs"),
    ] {
        let ran = shop.nb(words);
        let is_right = ran.code == code && ran.out.contains(says);
        assert!(is_right, "{words}: {}{}", ran.out, ran.err);
    }
    let console = Console::on(shop);
    for (url, says) in [
        ("/", "card 7 declined"),
        ("/failures", "card * declined"),
        ("/sessions", "1 message waiting"),
        ("/messages?session=a", "Deferred"),
        ("/messages/1", "body of a1"),
        ("/waiting", "There are none"),
        ("/services", "its Nimbus is too old to report"),
        ("/catalog", "No catalog yet"),
        ("/metrics", r#"blocked_sessions{endpoint="billing"} 1"#),
    ] {
        console.page(url).says(&[says]);
    }
    console.get("/find?q=nowhere").is(404);

    write(shop, "body.json", "{}");
    refuses(shop, "edit a1 body.json", NO_EDITS);
    refuses(shop, "pause billing", "its Nimbus is too old");
    refuses(shop, "scheduled --cancel a1", "No message with that id");
    refuses(shop, "handoffs --complete a1", "not handed off");
    console.get("/messages/1/edit").is(409).says(&[NO_EDITS]);

    assert_eq!(shop.nb("skip a2").out, "Skipped 1 message.\n");
    let resubmit = console.page("/messages/1").form("/act");
    (console.follow(console.post("/act", &resubmit))).says(&["Resubmitted 1 message."]);
    assert_eq!(shop.nb("forget billing").code, 0);
    assert_eq!(schema(), before);

    // The console that is running gains what the first upgraded service adds.
    let _service = Service::start(shop);
    assert_ne!(schema(), before);
    wait_until("it shows the replica", || {
        console.page("/services").text().contains("1 live")
    });
}

#[test]
fn on_sqlite() {
    let shop = Shop::empty();
    let file = SqliteConnectOptions::new().filename(shop.folder.path().join("shop.db"));
    let file = file.create_if_missing(true);
    let sql = |sql: &str| {
        block_on(async {
            let mut connection = file.connect().await.unwrap();
            let rows = sqlx::raw_sql(AssertSqlSafe(sql)).fetch_all(&mut connection);
            let rows = rows.await.unwrap();
            connection.close().await.unwrap();
            String::from_iter(rows.iter().map(|row| sqlx::Row::get::<&str, _>(row, 0)))
        })
    };
    sql(include_str!(
        "../../../tests/tests/stores/samples/sqlite-1.sql"
    ));
    it_is_read_and_repaired_and_never_migrated(&shop, || {
        let side_file = fs::exists(shop.folder.path().join("shop.db-replicas")).unwrap();
        let schema = sql("SELECT sql FROM sqlite_schema WHERE sql IS NOT NULL");
        format!("{side_file} {schema}")
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn on_postgres() {
    let (cluster, mut shop) = (Cluster::shared(), Shop::empty());
    shop.url = cluster.create_database();
    let sample = include_str!("../../../tests/tests/stores/samples/postgres-1.sql");
    cluster.sql(&shop.url, sample);
    let columns = "SELECT relname, relnatts FROM pg_class WHERE oid >= 16384 ORDER BY 1";
    it_is_read_and_repaired_and_never_migrated(&shop, || cluster.sql(&shop.url, columns));
}
