use nimbus_core::{command, consumes};

#[command]
pub struct ChargePayment;

macro_rules! service {
    ($name:ident) => {
        mod $name {
            #[super::consumes(super::ChargePayment)]
            async fn charge() {}
        }
    };
}

service!(billing);
service!(risk);

fn main() {}
