//! A Rust function as a tool: `cargo run --release --example multiply -- MODEL.gguf`

use ruki::tools::Toolbox;
use ruki::{Agent, Model, ModelOptions, Options};

ruki::tool! {
    /// Multiplies two integers.
    fn multiply(a: i32, b: i32) -> i64 { i64::from(a) * i64::from(b) }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("give a GGUF file; `ruki pull smollm2` prints the path of one")?;
    let model = Model::load(path, &ModelOptions::default())?;
    let tools = Toolbox::new([multiply().read_only().local()])?;
    let answer = Agent::new(&model, tools, Options::default())?.ask("What is 48213 times 7919?", |_| {})?;
    answer.calls.iter().for_each(|call| println!("{} {} = {}", call.name, call.arguments, call.result));
    println!("{}", answer.text);
    Ok(())
}
