//! The bus beside MassTransit, whose side is played from traffic that was recorded live.

mod requests;
mod support;
