package journal

import "time"

// A Search notes when a pass first looked in vain for the operation of a write. It is kept in
// memory only. The zero value is none.
type Search struct {
	// WriteAt is the time of the write, which identifies it.
	WriteAt time.Time
	// FirstMiss is when the first search for it ended.
	FirstMiss time.Time
}
