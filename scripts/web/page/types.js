// What the server sends. scripts/web/messages.py has the other side.

/**
 * @typedef {[x: number, y: number, w: number, h: number]} Box
 * @typedef {[x: number, y: number]} Point
 *
 * @typedef {object} Target
 * @property {number} id
 * @property {string} label
 * @property {string} colour
 * @property {boolean} hidden
 * @property {boolean} locked
 * @property {number[]} keyframes
 * @property {number[][]} present The start and stop of each run of frames.
 * @property {number} boxes
 *
 * @typedef {object} Mark A target on one frame.
 * @property {Target} target
 * @property {number} state One of State.
 * @property {Box | null} box
 * @property {number} confidence
 *
 * @typedef {object} Picture
 * @property {number} number
 * @property {number} time
 * @property {ImageBitmap | null} bitmap Null for a damaged frame.
 * @property {number} reduction Source pixels for each of the bitmap's.
 *
 * @typedef {object} Doubt As in sequences/edits/doubts.py.
 * @property {number} target
 * @property {number} start
 * @property {number} stop
 * @property {number} frame
 * @property {"shared" | "leap" | "lost" | "contact" | "doubt" | "unchecked"} cause
 * @property {number | null} other
 * @property {number} weight
 * @property {number[]} also
 *
 * @typedef {{box: Box, polygons: Point[][]}} Outline With the box that it goes with.
 * @typedef {{name: string, points: Point[]}} Zone
 * @typedef {{points: Point[], lengths: number[], unit: string}} Scale Two points and a length, or four and two.
 * @typedef {{scale: Scale | null, zones: Zone[], point: string}} Arena
 *
 * @typedef {object} RecordingState
 * @property {string} name
 * @property {number} width
 * @property {number} height
 * @property {number} fps
 * @property {number} slowdown The seconds to play for each one that was captured.
 * @property {boolean} isTimed Whether that rate is known.
 * @property {number} length
 * @property {number} position The frame on which the work was left.
 * @property {string} opening Changes if the server has closed the recording and opened it again.
 * @property {number} serial Counts the states that have been sent.
 * @property {string[]} warnings
 * @property {string} fault Of the source.
 * @property {number} lastId
 * @property {string[]} palette
 * @property {boolean} hasOutlines
 * @property {JobState | null} job
 * @property {number} edition Counts the edits.
 * @property {number} version Counts the edits and the tracker's results.
 * @property {Target[]} targets
 * @property {Arena} arena
 * @property {string | null} undo
 * @property {string | null} redo
 * @property {{state: "idle" | "preparing" | "running" | "stopped", left: number, firstWaiting: number, share: number, fault: string}} tracking
 * @property {{file: string, state: "new" | "saving" | "saved", fault: string}} saving
 *
 * @typedef {object} JobState
 * @property {number} number
 * @property {string} name
 * @property {string} mark From the tab that asked for it.
 * @property {"running" | "done" | "failed" | "stopped"} state
 * @property {number} share
 * @property {string} file
 * @property {string} note
 *
 * @typedef {Record<"positives" | "negatives" | "candidates" | "particles", Box[]>} Samples
 * @typedef {{target: number, samples: Samples, sketches: Record<string, string>, shift?: number[]}} Inspection
 */

/** A target's state on a frame, as in sequences/edits/track.py. */
export const State = { ABSENT: 0, SURE: 1, PENDING: 2, DOUBTFUL: 3, LOST: 4, KEYFRAME: 5 };

/** @param {Target} target */
export function nameOf(target) {
  return `#${target.id} ${target.label}`.trim();
}

/** @param {Mark} mark */
export function describe({ state, confidence }) {
  const words = { [State.ABSENT]: "absent", [State.PENDING]: "waiting", [State.LOST]: "lost", [State.KEYFRAME]: "key" };
  return words[state] ?? `${Math.floor(confidence * 100 + 1e-9)}%`;
}
