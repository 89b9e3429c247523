use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use ruki::server::{Server, ServerOptions};
use ruki::{Model, Script};
use serde_json::{Value, json};

pub const CHAT: &str = "/v1/chat/completions";
pub const MESSAGES: &str = "/v1/messages";

#[derive(Clone)]
pub struct Client {
    address: SocketAddr,
    pub token: String,
    headers: Vec<(&'static str, String)>,
}

pub struct Reply {
    pub status: u16,
    pub head: String,
    pub text: String,
}

impl Reply {
    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.text);
        serde_json::from_str(&self.text).unwrap()
    }

    #[track_caller]
    pub fn frames(&self) -> Vec<Value> {
        assert_eq!(self.status, 200, "{}", self.text);
        let data = self.text.lines().filter_map(|line| line.strip_prefix("data: ")).filter(|data| *data != "[DONE]");
        data.map(|data| serde_json::from_str(data).unwrap()).collect()
    }

    /// The strings at `pointer` in the frames that have one.
    pub fn streamed(&self, pointer: &str) -> Vec<String> {
        self.frames().iter().filter_map(|frame| Some(frame.pointer(pointer)?.as_str()?.to_owned())).collect()
    }

    #[track_caller]
    pub fn refuses(&self, status: u16, cause: &str) {
        let body: Value = serde_json::from_str(&self.text).unwrap();
        assert!(
            self.status == status && body["error"]["message"].as_str().unwrap().contains(cause),
            "{} {body}",
            self.status
        );
    }
}

impl Client {
    pub fn of(model: &Model, options: ServerOptions) -> Self {
        let token = options.token.clone();
        let server = Server::new(model, options.listen().unwrap(), options).unwrap();
        let address = server.address();
        std::thread::spawn(|| server.run());
        Self {
            address,
            token,
            headers: vec![("host", address.to_string()), ("content-type", "application/json".into())],
        }
    }

    pub fn scripted(replies: &[&str]) -> Self {
        Self::of(&Model::scripted(Script::new(replies.iter().copied())), ServerOptions::default())
    }

    pub fn with(&self, name: &'static str, value: impl ToString) -> Self {
        let others = self.headers.iter().filter(|(known, _)| *known != name).cloned();
        Self { headers: others.chain([(name, value.to_string())]).collect(), ..self.clone() }
    }

    pub fn owner(&self) -> Self {
        self.with("authorization", format!("Bearer {}", self.token))
    }

    /// HTTP/1.0 needs no chunks: a body ends with its connection.
    pub fn open(&self, method: &str, path: &str, body: &str) -> TcpStream {
        let has_length = self.headers.iter().any(|(name, _)| *name == "content-length");
        let headers = if has_length { self.clone() } else { self.with("content-length", body.len()) }.headers;
        let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let mut stream = TcpStream::connect(self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(120))).unwrap();
        stream.write_all(format!("{method} {path} HTTP/1.0\r\n{headers}\r\n{body}").as_bytes()).unwrap();
        stream
    }

    pub fn get(&self, path: &str) -> Reply {
        finish(self.open("GET", path, ""))
    }

    pub fn post(&self, path: &str, body: &Value) -> Reply {
        finish(self.open("POST", path, &body.to_string()))
    }

    #[track_caller]
    pub fn wait_for(&self, running: usize, waiting: usize) {
        let start = Instant::now();
        while !matches!(self.get("/health").json(), load if load["running"] == running && load["waiting"] == waiting) {
            assert!(start.elapsed() < Duration::from_secs(20), "{}", self.get("/health").text);
            std::thread::sleep(Duration::from_millis(10));
        }
    }
}

pub fn finish(mut stream: TcpStream) -> Reply {
    let mut whole = String::new();
    stream.read_to_string(&mut whole).unwrap();
    let (head, text) = whole.split_once("\r\n\r\n").unwrap();
    Reply { status: head["HTTP/1.0 ".len()..][..3].parse().unwrap(), head: head.into(), text: text.into() }
}

/// A request of either protocol with one question, and `more` fields.
pub fn asking(question: &str, more: Value) -> Value {
    let mut body = json!({"model": "any", "messages": [{"role": "user", "content": question}]});
    body.as_object_mut().unwrap().extend(more.as_object().cloned().unwrap_or_default());
    body
}

pub fn block(calls: &[(&str, Value)]) -> String {
    let calls = calls.iter().map(|(name, arguments)| {
        let arguments = arguments.to_string().replacen(':', ": ", 1);
        format!(r#"{{"name": "{name}", "arguments": {arguments}}}"#)
    });
    format!("<tool_call>[{}]</tool_call>", Vec::from_iter(calls).join(", "))
}
