//! Bad input gets one line that names its cause, and a non-zero exit.

use candle_core::quantized::gguf_file::Value;
use ruki::Device;
use ruki::model::random::RandomModel;

use crate::home::{Home, tiny_model};

#[test]
fn a_bad_model_is_named() {
    let home = Home::new();
    let whole = std::fs::read(home.path("model.gguf")).unwrap();
    home.fails("ask --model absent.gguf Hello", &[], "there is no model absent.gguf");
    for end in [4, 100, whole.len() / 2, whole.len() - 40] {
        home.write("cut.gguf", &whole[..end]).fails("ask --model cut.gguf Hello", &[], "damaged or cut short");
    }
    home.write("text.gguf", "<html>").fails("ask --model text.gguf Hello", &[], "not a GGUF model file");
    for (key, value, cause) in [
        ("general.architecture", "mamba", "the architecture mamba is not supported"),
        ("tokenizer.ggml.pre", "novel", "gpt2/novel is not supported"),
        ("tokenizer.chat_template", "{% for", "chat template"),
    ] {
        RandomModel { metadata: vec![(key, Value::String(value.into()))], ..tiny_model() }
            .write(&home.path("odd.gguf"))
            .unwrap();
        home.fails("ask --model odd.gguf Hello", &[], cause);
    }
    // After a vector's name come its number of dimensions, its length and its type.
    let (name, mut other_type) = (b"output_norm.weight", whole.clone());
    other_type[whole.windows(name.len()).position(|window| window == name).unwrap() + name.len() + 12] = 23;
    home.write("iq4.gguf", other_type).fails(
        "ask --model iq4.gguf Hello",
        &[],
        "IQ4_XS are not supported; use the model's Q4_K_M",
    );
}

#[test]
fn a_model_that_cannot_be_fetched_leaves_nothing_that_passes_for_one() {
    let home = Home::new();
    home.fails("ask --offline --model smollm2 Hello", &[], "ruki pull smollm2");
    home.fails("ask --offline Hello", &[], "ruki pull qwen3-4b");
    home.fails("pull smollm2-135m", &[], "cannot download");
    assert!(home.json("models", &[])["models"].as_array().unwrap().iter().all(|model| model["on_disk"] == false));
}

#[test]
fn a_bad_request_is_named() {
    let home = Home::new();
    home.fails("ask --model model.gguf", &[" \n"], "the question is empty");
    home.fails("ask --model model.gguf --kb nowhere Hello", &[], "archive folder nowhere");
    home.fails(
        "ask --model model.gguf --no-tools --context 512",
        &[&"x".repeat(2000)],
        "tokens and the context holds 512",
    );
    home.fails("ask --model model.gguf --tool-choice weather Hello", &[], "no tool \"weather\"");
    home.fails("ask --model model.gguf --temperature -1 Hello", &[], "temperature");
    home.fails("ask --model model.gguf --top-p 2 Hello", &[], "top_p must be from 0 to 1");
    home.fails("ask --model model.gguf --cpu amx Hello", &[], "no AMX kernels");
    for device in [Device::Cuda, Device::Metal].into_iter().filter(|device| !Device::BUILT.contains(device)) {
        let name = format!("{device:?}").to_lowercase();
        home.fails(&format!("ask --device {name} Hello"), &[], &format!("built without `--features {name}`"));
    }
    home.fails("search anything", &[], "there is no archive");
    home.fails("tools call calculate", &["{\"expression\": 5}"], "arguments/expression");
    home.write("bad.toml", "model = \"a\"\nmodle = 1").fails(
        "--config bad.toml tools",
        &[],
        "bad.toml:2: unknown field `modle`",
    );
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_named() {
    let full = std::fs::File::create("/dev/full").unwrap();
    let output = Home::new()
        .command("ask --model model.gguf --no-tools --max-tokens 4 --json Hello", &[])
        .stdout(full)
        .output()
        .unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.code() == Some(1) && complaint.ends_with("No space left on device (os error 28)\n"),
        "{complaint}"
    );
}

#[cfg(unix)]
#[test]
fn ctrl_c_ends_the_process_and_its_tool() {
    let home = Home::new();
    // The tool interrupts ruki, its parent, and would then outlive it.
    home.write("c.toml", "[tools.wait]\ncommand = 'sh'\nargs = ['-c', 'kill -INT $PPID; sleep 2; touch survived']");
    let output = home.feed("--config c.toml tools call wait", &[], "");
    std::thread::sleep(std::time::Duration::from_secs(3));
    assert_eq!((output.status.code(), home.path("survived").exists()), (Some(130), false));
}
