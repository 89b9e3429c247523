//! Two calls in one turn, with streamed events: `cargo run --release --example get_weather -- MODEL.gguf`

use std::io::Write;

use ruki::tools::Toolbox;
use ruki::{Agent, Event, Model, ModelOptions, Options};

ruki::tool! {
    /// The current weather in one city.
    fn get_weather(city: String) -> Result<String, String> {
        // Sample readings. A real tool would ask a station.
        match city.as_str() {
            "Lisbon" => Ok("Lisbon: sunny, 19 degrees".into()),
            "Oslo" => Ok("Oslo: snow, -4 degrees".into()),
            _ => Err(format!("there is no station in {city}")),
        }
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("give a GGUF file; `ruki pull smollm2` prints the path of one")?;
    let model = Model::load(path, &ModelOptions::default())?;
    let mut agent = Agent::new(&model, Toolbox::new([get_weather().read_only().local()])?, Options::default())?;
    agent.ask("What is the weather in Lisbon and in Oslo?", |event| {
        match event {
            Event::Result { call, output, .. } => println!("{} {}: {}", call.name, call.arguments, output.text),
            Event::Text(text) => print!("{text}"),
            _ => {}
        }
        let _ = std::io::stdout().flush();
    })?;
    println!();
    Ok(())
}
