package store

const SongKind = "Song"

type Song struct {
	Artist string `datastore:"artist"`
	Lyrics string `datastore:",noindex"`
	Plays  int
}
