//! The billing service: it charges cards and sends invoices.

use std::collections::HashMap;
use std::sync::Mutex;

use nimbus_core::{BusBuilder, ConsumeContext, Result, State, consumes, endpoint};
use shop_contracts::{ChargePayment, PaymentCharged, SendInvoice, SetCardLimit};

/// The most that an order may cost, until [`SetCardLimit`] says otherwise.
pub const DEFAULT_LIMIT_CENTS: u64 = 10_000;

/// Charges cards and sends invoices.
#[endpoint]
pub struct Billing;

/// Adds this service, with its state, to a bus.
pub fn host(bus: BusBuilder) -> BusBuilder {
    bus.host::<Billing>().state(Accounts::default())
}

/// Stands in for the payment provider.
#[derive(Debug, Default)]
pub struct Accounts {
    limits: Mutex<HashMap<String, u64>>,
    /// By order, so that a command that is delivered again charges nothing more.
    charges: Mutex<HashMap<String, u64>>,
}

#[consumes(ChargePayment, produces(PaymentCharged))]
async fn charge(
    payment: ChargePayment,
    accounts: State<Accounts>,
    ctx: ConsumeContext,
) -> Result<()> {
    let ChargePayment {
        order_id,
        customer,
        amount_cents,
    } = payment;
    let limit = accounts.limits.lock().unwrap().get(&customer).copied();
    if amount_cents > limit.unwrap_or(DEFAULT_LIMIT_CENTS) {
        // Trying again would not help, so the failure is final and the order's session is blocked.
        return Err(ctx.permanent(format!("{customer}'s card was declined").into()));
    }
    accounts
        .charges
        .lock()
        .unwrap()
        .insert(order_id.clone(), amount_cents);
    ctx.publish(PaymentCharged {
        order_id,
        amount_cents,
    })
    .await?;
    Ok(())
}

#[consumes(SendInvoice)]
async fn invoice(invoice: SendInvoice, accounts: State<Accounts>) -> Result<()> {
    if !accounts
        .charges
        .lock()
        .unwrap()
        .contains_key(&invoice.order_id)
    {
        return Err(format!("order {} has not been charged", invoice.order_id).into());
    }
    Ok(())
}

#[consumes(SetCardLimit)]
async fn set_limit(card: SetCardLimit, accounts: State<Accounts>) {
    accounts
        .limits
        .lock()
        .unwrap()
        .insert(card.customer, card.limit_cents);
}

#[cfg(test)]
mod tests {
    use super::*;

    // A handler is an ordinary function.
    #[tokio::test]
    async fn only_a_charged_order_gets_an_invoice() {
        let accounts = State::new(Accounts::default());
        let command = SendInvoice {
            order_id: "A-1".into(),
        };
        assert!(invoice(command.clone(), accounts.clone()).await.is_err());

        accounts.charges.lock().unwrap().insert("A-1".into(), 4200);
        assert!(invoice(command, accounts).await.is_ok());
    }
}
