//! A handler's transaction, from its mark to its commit.

use nimbus_core::outbox::{self, Begun, Capacity, CommitError, Handled, Mark};
use nimbus_core::{BoxFuture, Result};
use sqlx::Transaction;

use crate::Outbox;
use crate::driver::Value::{Int, MaybeText, Text};
use crate::driver::{Database, Session, key, millis};

/// PostgreSQL's code for a statement in a transaction in which an earlier one has failed.
const ABORTED: &str = "25P02";
/// The classes of its codes with which it ends a connection, perhaps after the commit.
const DISCONNECTING: [&str; 3] = ["08", "57P", "25P03"];

impl<DB: Database> outbox::Outbox for Outbox<DB> {
    type Transaction = Transaction<'static, DB>;

    fn capacity(&self) -> Capacity {
        if DB::HAS_ONE_WRITER {
            return Capacity::OneWriter;
        }
        Capacity::Pool(self.pool.options().get_max_connections().max(2) as usize - 1)
    }

    fn begin<'a>(
        &'a self,
        mark: &'a Mark,
        beyond_pool: bool,
    ) -> BoxFuture<'a, Result<Begun<Self::Transaction>>> {
        Box::pin(async move {
            // The pool's last connection is for a handler that also uses the pool directly.
            let is_last = self.pool.options().get_max_connections() < 2;
            let is_spare = !DB::HAS_ONE_WRITER && (beyond_pool || is_last);
            let pool = if is_spare { &self.spare } else { &self.pool };
            let mut transaction = pool.begin_with(DB::BEGIN_HANDLER).await?;
            let found = match insert(Session::<DB>(&mut transaction), mark).await? {
                Begun::Fresh(()) => return Ok(Begun::Fresh(transaction)),
                Begun::Handled(handled) => Begun::Handled(handled),
                _ => Begun::Busy,
            };
            transaction.rollback().await?;
            Ok(found)
        })
    }

    fn commit<'a>(
        &'a self,
        mut transaction: Self::Transaction,
        mark: &'a Mark,
        handled: &'a Handled,
    ) -> BoxFuture<'a, Result<(), CommitError>> {
        Box::pin(async move {
            // This also finds a transaction that has failed, whose COMMIT would quietly roll back.
            let sql = "
                UPDATE nimbus_inbox SET unsent = $3, answer = $4, keep_until = {now} + $5,
                    unsent_since = CASE WHEN $3 IS NOT NULL THEN {now} END
                WHERE endpoint = $1 AND mark = $2 AND keep_until IS NULL RETURNING 1";
            let key = key(&mark.key);
            let values = [
                Text(&mark.endpoint),
                Text(&key),
                MaybeText(handled.unsent.as_deref()),
                MaybeText(handled.answer.as_deref()),
                Int(millis(self.keep_for)),
            ];
            let updated = Session::<DB>(&mut transaction).one(sql, &values).await;
            if let Err(error) = updated {
                let _ = outbox::Outbox::rollback(self, transaction).await;
                return Err(commit_error(error));
            }
            transaction.commit().await.map_err(commit_error)
        })
    }

    fn rollback(&self, mut transaction: Self::Transaction) -> BoxFuture<'_, Result<()>> {
        Box::pin(async {
            if DB::HAS_ONE_WRITER {
                // Some errors end SQLite's transaction. Unless there is one to roll back, sqlx
                // counts the connection as in it for ever.
                (Session::<DB>(&mut transaction).script("SAVEPOINT nimbus")).await?;
            }
            Ok(transaction.rollback().await?)
        })
    }
}

async fn insert<DB: Database>(mut session: Session<'_, DB>, mark: &Mark) -> Result<Begun<()>> {
    let key = key(&mark.key);
    let values = [Text(&mark.endpoint), Text(&key)];
    if let Some(inserted) = session.fetch(DB::INSERT_MARK, &values).await?.pop() {
        return Ok(match inserted.int(0)? {
            0 => Begun::Busy,
            _ => Begun::Fresh(()),
        });
    }
    let sql = "
        SELECT unsent, answer, coalesce(keep_until, 0) FROM nimbus_inbox
        WHERE endpoint = $1 AND mark = $2";
    let row = session.one(sql, &values).await?;
    // A handler that ran `COMMIT` as SQL, and then failed, has left a mark that says nothing.
    if row.int(2)? == 0 {
        return Ok(Begun::Fresh(()));
    }
    let mut handled = Handled::default();
    (handled.unsent, handled.answer) = (row.maybe_text(0)?, row.maybe_text(1)?);
    Ok(Begun::Handled(handled))
}

fn commit_error(error: sqlx::Error) -> CommitError {
    const SWALLOWED: &str = "a statement in it had failed or rolled it back, and the handler went \
        on. Return that error, or run the statement in a savepoint: `tx.begin()`";
    let code = (error.as_database_error()).map(|error| error.code().unwrap_or_default());
    match code.as_deref() {
        None if matches!(error, sqlx::Error::RowNotFound) => CommitError::Refused(SWALLOWED.into()),
        Some(ABORTED) => CommitError::Refused(SWALLOWED.into()),
        Some(code) if !DISCONNECTING.iter().any(|class| code.starts_with(class)) => {
            CommitError::Refused(error.into())
        }
        _ => CommitError::Unknown(error.into()),
    }
}
