//! Chess analysis by a UCI engine. The position is checked first: engines crash on illegal ones.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

use cozy_chess::util::{display_san_move, parse_uci_move};
use cozy_chess::{Board, Color, Piece};

use super::{Anticipation, Certainty, Context, Tool, with_text_argument};
use crate::process::{Deadline, Program};
use crate::{Error, Result};

const SEARCH: &str = "go depth 20 movetime 3000";
const TIME_ALLOWED: Duration = Duration::from_secs(20);
const MOVES_SHOWN: usize = 8;

/// Stockfish on the `PATH`, or where Debian puts it.
pub fn find_stockfish() -> Option<PathBuf> {
    // A relative part of the `PATH` would run a program from whatever folder the user is in.
    let found = ["stockfish", "/usr/games/stockfish"].into_iter().flat_map(which::which_all_global).flatten();
    found.into_iter().find(|path| path.is_absolute())
}

pub fn analyze_chess_position(engine: Program) -> Tool {
    let names = ["analyze_chess_position", "fen", "The best move in a chess position, given as FEN."];
    let tool = with_text_argument(names, &[], move |fen, context| analyze(&engine, &read_position(fen)?, context));
    Tool { needs_given_arguments: true, ..tool.anticipating(|context| Ok(recognise(&context.question))) }
}

/// A position is copied from the question by the program, so that no piece goes astray.
fn recognise(question: &str) -> Option<Anticipation> {
    let pattern =
        "(?:[1-8pnbrqkPNBRQK]+/){7}[1-8pnbrqkPNBRQK]+(?: [wb](?-u:\\b)(?: [KQkq-]+ [a-h1-8-]+(?: [0-9]+ [0-9]+)?)?)?";
    let fen = (question.matches('/').count() >= 7).then(|| regex::Regex::new(pattern).ok()?.find(question))??.as_str();
    let has_side = fen.contains(' ');
    // A model that retells a line of moves garbles it.
    Some(Anticipation {
        is_answer: true,
        ..Anticipation::new(Certainty::Sure, has_side.then(|| serde_json::json!({"fen": fen})))
    })
}

fn read_position(fen: &str) -> Result<Board> {
    let illegal =
        |reason: &dyn std::fmt::Display| Error::Input(format!("{fen:?} is not a legal position in FEN: {reason}"));
    let fields: Vec<_> = fen.split_whitespace().collect();
    let [pieces, side, rest @ ..] = &fields[..] else {
        return Err(illegal(&"it needs the pieces and the side to move"));
    };
    let field = |at: usize| rest.get(at).copied().unwrap_or("-");
    // The counters are often missing or zero, and do not make a position illegal.
    let counter = |at: usize| field(at).parse::<u16>().unwrap_or(0);
    let whole = format!("{pieces} {side} {} {} {} {}", field(0), field(1), counter(2).min(99), counter(3).max(1));
    if pieces.split('/').count() != 8 {
        return Err(illegal(&"the board needs eight ranks"));
    }
    let board = Board::from_fen(&whole, false).map_err(|error| illegal(&error))?;
    if cozy_chess::get_king_moves(board.king(Color::White)).has(board.king(Color::Black)) {
        return Err(illegal(&"the kings stand side by side"));
    }
    for color in Color::ALL {
        let count = |piece| board.colored_pieces(color, piece).len();
        let usual = [(Piece::Queen, 1), (Piece::Rook, 2), (Piece::Bishop, 2), (Piece::Knight, 2), (Piece::Pawn, 0)];
        if usual.into_iter().map(|(piece, usual)| count(piece).saturating_sub(usual)).sum::<u32>() > 8 {
            return Err(illegal(&"one side has more pieces than its pawns could have become"));
        }
    }
    Ok(board)
}

fn analyze(engine: &Program, board: &Board, context: &Context) -> Result<String> {
    if !board.generate_moves(|_| true) {
        let end = if board.checkers().is_empty() { "stalemated" } else { "checkmated" };
        return Ok(format!("{:?} is {end} and has no move.", board.side_to_move()));
    }
    let (child, mut input, output) = engine.start()?;
    let (sender, lines) = mpsc::channel();
    std::thread::spawn(move || {
        BufReader::new(output).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
    });
    let (deadline, mut info) = (Deadline::new(TIME_ALLOWED, &context.cancel), String::new());
    for (command, reply) in [("uci".into(), "uciok"), (format!("position fen {board}\n{SEARCH}"), "bestmove")] {
        writeln!(input, "{command}").map_err(Error::io("cannot talk to the chess engine"))?;
        loop {
            let stopped = || Error::Input(format!("the chess engine stopped: {}", child.complaint()));
            match deadline.receive(&lines)?.ok_or_else(stopped)? {
                line if line.starts_with(reply) => break,
                // A bound is the trace of an unfinished search.
                line if line.contains(" pv ") && !line.contains("bound") => info = line,
                _ => {}
            }
        }
    }
    describe(board, &info).ok_or_else(|| Error::Input(format!("cannot read the chess engine's answer: {info:?}")))
}

/// Puts a UCI `info` line into words.
fn describe(board: &Board, info: &str) -> Option<String> {
    let after = |key: &'static str| info.split_whitespace().skip_while(move |word| *word != key).skip(1);
    let number = |key| after(key).next()?.parse::<i32>().ok();
    let (side, mut position) = (board.side_to_move(), board.clone());
    let (mut uci, mut san) = (Vec::new(), Vec::new());
    for text in after("pv").take(MOVES_SHOWN) {
        let chosen = parse_uci_move(&position, text).ok().filter(|chosen| position.is_legal(*chosen))?;
        uci.push(text);
        san.push(display_san_move(&position, chosen).to_string());
        position.play(chosen);
    }
    let verdict = match number("mate") {
        Some(moves @ 1..) => format!("mate in {moves}"),
        Some(moves) => format!("but {:?} has mate in {}", !side, -moves),
        None => format!("with a score of {:+.2} pawns", f64::from(number("cp")?) / 100.0),
    };
    let (best, line) = (format!("{} ({})", san.first()?, uci[0]), format!("{} ({})", san.join(" "), uci.join(" ")));
    Some(format!("The best move for {side:?} is {best}, {verdict}. Depth {}. Main line: {line}.", number("depth")?))
}

#[cfg(test)]
mod tests {
    use super::*;

    const PROBLEM: &str = "1rb4r/pkPp3p/1b1P3n/1Q6/N3Pp2/8/P1P3PP/7K w - - 1 0";

    #[test]
    fn an_engine_line_is_given_in_both_notations() {
        let info = "info depth 20 seldepth 4 score mate 2 nodes 9 pv b5d5 b7a6 c7b8n";
        assert_eq!(
            describe(&read_position(PROBLEM).unwrap(), info).unwrap(),
            "The best move for White is Qd5+ (b5d5), mate in 2. Depth 20. Main line: Qd5+ Ka6 cxb8=N# (b5d5 b7a6 c7b8n)."
        );
    }

    #[test]
    fn an_illegal_position_never_reaches_the_engine() {
        let tool = analyze_chess_position(Program::new("no-such-engine"));
        let run = |fen: &str| tool.run(&serde_json::json!({"fen": fen}), &Context::default()).text;
        for fen in [
            "",
            "8/8/8/8/8/8/8/8 w - - 0 1",
            "8/8/8/8/8/8/8/Kk6 w - - 0 1",
            "k7/8/8/8/8/8/8/R6K w - - 0 1",
            "k6P/8/8/8/8/8/8/7K w - - 0 1",
            "k7/8/8/8/8/8/8/7K w KQ - 0 1",
            "k7/8/7K w - - 0 1",
            "kb6/pp6/8/8/8/QQQQQQ2/QQQQQQ2/7K w - - 0 1",
            "k7/8/8/8/8/8/8/7K w\nquit",
        ] {
            assert!(run(fen).contains("is not a legal position"), "{fen}: {}", run(fen));
        }
        assert_eq!(run("k7/2Q5/8/8/8/8/8/7K b"), "Black is stalemated and has no move.");
        assert!(run(PROBLEM).starts_with("cannot start no-such-engine"));
    }
}
