//! A small system whose handlers do what each test's script says.

use nimbus_core::{
    ConsumeContext, Fault, Result, State, command, consumes, endpoint, event, payload,
};

use crate::support::Script;

#[command(namespace = "Test")]
#[derive(Debug, PartialEq)]
pub struct DoStep {
    #[session_key]
    pub key: Option<String>,
    pub number: u32,
}

/// Has two handlers in `Worker`, and shares its sessions with `DoStep`.
#[event(namespace = "Test")]
#[derive(Debug, PartialEq)]
pub struct StepNoted {
    #[session_key]
    pub key: Option<String>,
    pub number: u32,
}

#[command(namespace = "Test", reply = Doubled)]
pub struct DoubleNumber {
    #[session_key]
    pub key: Option<String>,
    pub number: u32,
}

#[payload(namespace = "Test")]
#[derive(Debug, PartialEq)]
pub struct Doubled {
    pub number: u32,
}

#[command(namespace = "Test")]
#[derive(Debug, PartialEq)]
pub struct RelayStep {
    pub number: u32,
}

#[command(namespace = "Test", reply = Doubled)]
pub struct AskRelay {
    pub number: u32,
}

/// Nobody consumes it.
#[command(namespace = "Test")]
pub struct ReachNobody;

#[endpoint]
pub struct Worker;

#[endpoint]
pub struct Relay;

#[consumes(DoStep, endpoint = Worker)]
async fn step(step: DoStep, ctx: ConsumeContext, script: State<Script>) -> Result<()> {
    script.run("step", step.number, ctx).await
}

#[consumes(StepNoted, endpoint = Worker)]
async fn first(step: StepNoted, ctx: ConsumeContext, script: State<Script>) -> Result<()> {
    script.run("first", step.number, ctx).await
}

#[consumes(StepNoted, endpoint = Worker)]
async fn second(step: StepNoted, ctx: ConsumeContext, script: State<Script>) -> Result<()> {
    script.run("second", step.number, ctx).await
}

#[consumes(DoubleNumber, endpoint = Worker)]
async fn double(ask: DoubleNumber, ctx: ConsumeContext, script: State<Script>) -> Result<Doubled> {
    script.run("double", ask.number, ctx).await?;
    Ok(Doubled {
        number: ask.number * 2,
    })
}

#[consumes(RelayStep, endpoint = Relay)]
async fn relay(step: RelayStep, ctx: ConsumeContext, script: State<Script>) -> Result<()> {
    script.run("relay", step.number, ctx).await
}

#[consumes(AskRelay, endpoint = Relay)]
async fn answer(ask: AskRelay, ctx: ConsumeContext, script: State<Script>) -> Result<Doubled> {
    script.run("answer", ask.number, ctx).await?;
    Ok(Doubled {
        number: ask.number * 2,
    })
}

#[consumes(Fault<DoStep>, endpoint = Relay)]
async fn alarm(fault: Fault<DoStep>, ctx: ConsumeContext, script: State<Script>) -> Result<()> {
    script.run("alarm", fault.message.number, ctx).await
}

pub fn keyed(key: &str, number: u32) -> DoStep {
    DoStep {
        key: Some(key.into()),
        number,
    }
}

pub fn unkeyed(number: u32) -> DoStep {
    DoStep { key: None, number }
}
