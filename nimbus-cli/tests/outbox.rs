//! `nb outbox`, as an operator runs it.

#[allow(dead_code)]
#[path = "support/folder.rs"]
mod folder;

use folder::Folder;
use sqlx::{AssertSqlSafe, Connection, SqliteConnection};

const ENTRIES: &str = "
    INSERT INTO nimbus_outbox (lane, summary, content, added_at, not_before, failures, reason) VALUES
        ('A-2', 'Shop:Ship', '', 0, NULL, 0, NULL),
        ('A-1', 'Shop:Charge\x1b[2J', '', 1000, 9000000000000, 3, 'nobody listens'),
        ('A-1', 'Shop:Invoice', '', 2000, NULL, 0, NULL)";

/// Works on a database in which what `nb outbox schema` printed has run, and then [`ENTRIES`].
fn operate(folder: &Folder, url: &str) {
    let nb = |words: &str| folder.nb(&format!("outbox {words} --database {url}"));
    let listed = nb("list").ends(1, "nobody listens");
    assert!(!listed.stdout.contains('\x1b'));
    nb("list --limit 2").ends(1, "There are more");
    let listed = nb("list --limit 1 --format json").json();
    let expected = serde_json::json!({ "more": true, "entries": [{
        "entry": 2, "key": "A-1", "message": "Shop:Charge\x1b[2J",
        "addedAt": "1970-01-01T00:00:01Z", "failures": 3, "reason": "nobody listens",
    }]});
    assert_eq!(listed, expected);

    nb("retry 2").ends(0, "Retrying 1 entry");
    let refused = nb("drop 1 99").ends(1, "Nothing was changed");
    assert!(refused.stderr.contains("no entry 99"), "{refused:?}");
    nb("drop 2").ends(0, "Dropped 1 entry");
    let left = nb("list").ends(0, "Shop:Invoice").stdout;
    assert!(left.contains("Shop:Ship") && !left.contains("Shop:Charge"));
}

#[test]
fn an_operator_lists_retries_and_drops_on_sqlite() {
    let folder = Folder::new();
    let schema = folder.nb("outbox schema sqlite").ends(0, "CREATE").stdout;
    let url = format!("sqlite://{}?mode=rwc", folder.path("shop.db").display());
    let runtime = tokio::runtime::Builder::new_current_thread().build();
    runtime.unwrap().block_on(async {
        let mut database = SqliteConnection::connect(&url).await.unwrap();
        let sql = sqlx::raw_sql(AssertSqlSafe(schema + ENTRIES));
        sql.execute(&mut database).await.unwrap();
    });
    operate(&folder, "sqlite://shop.db");
}

#[cfg(unix)]
#[test]
#[ignore = "needs PostgreSQL"]
fn an_operator_lists_retries_and_drops_on_postgres() {
    let (folder, cluster) = (Folder::new(), nimbus_tests::postgres::Cluster::shared());
    let schema = folder.nb("outbox schema postgres").ends(0, "CREATE").stdout;
    let url = cluster.create_database();
    cluster.sql(&url, &(schema + ENTRIES));
    operate(&folder, &url);

    let wrong = url.replace(cluster.password(), "hunter2");
    let refused = folder.nb(&format!("outbox list --database {wrong}"));
    assert!(!refused.ends(2, "authentication").stderr.contains("hunter2"));
}

#[test]
fn a_wrong_database_is_named_and_left_alone() {
    let folder = Folder::new();
    folder.write("empty.db", "");
    folder.write("notes.txt", "These notes are no database at all.");
    for (url, cause) in [
        ("", "no database is named"),
        ("mysql://shop", "must look like"),
        ("sqlite://missing.db", "cannot open the database"),
        ("sqlite://notes.txt", "not a database"),
        ("sqlite://empty.db", "does not have the outbox's tables"),
    ] {
        let run = folder.nb(&format!("outbox list --database={url}"));
        run.ends(2, cause);
    }
    assert!(!folder.path("missing.db").exists());
    assert_eq!(folder.read("empty.db"), "");
}
