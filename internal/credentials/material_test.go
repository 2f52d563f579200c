package credentials

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"strings"
	"testing"
	"unicode/utf16"
)

func inUTF16(order binary.AppendByteOrder, s string) string {
	var out []byte
	for _, unit := range utf16.Encode([]rune(s)) {
		out = order.AppendUint16(out, unit)
	}
	return string(out)
}

func inBase64(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }

func TestCredentialsAsPeopleSaveThem(t *testing.T) {
	s := standIn(t, tokenServices())
	crlf := func(s string) string { return strings.ReplaceAll(s+"\n", "\n", "\r\n") }
	for name, save := range map[string]func(string) string{
		"TrailingNewline": func(s string) string { return s + "\n" },
		"BlankLines":      func(s string) string { return "\n \n\t" + s + "\n\n" },
		"CRLF":            crlf,
		"BOM":             func(s string) string { return "\ufeff" + s },
		"TwoBOMs":         func(s string) string { return "\ufeff\ufeff" + s },
		"PowerShell":      func(s string) string { return inUTF16(binary.LittleEndian, "\ufeff"+crlf(s)) },
		"UTF16BE":         func(s string) string { return inUTF16(binary.BigEndian, "\ufeff"+s) },
		"AtTheLimit":      func(s string) string { return s + strings.Repeat("\n", maxSize-len(s)) },
	} {
		t.Run(name, func(t *testing.T) {
			if got, err := tokenOf(s, from("Secret"), "", save(keyFile(t, nil))); err != nil || got != keyAccount {
				t.Errorf("key: got %q, %v", got, err)
			}
			if got, err := tokenOf(s, from("AccessToken"), "", save("ya29.abc")); err != nil || got != "ya29.abc" {
				t.Errorf("token: got %q, %v", got, err)
			}
		})
	}
}

func TestBadKeysNameTheCause(t *testing.T) {
	key := keyFile(t, nil)
	for name, tc := range map[string]struct{ content, want string }{
		"Blank":           {" \r\n", errEmpty.Error()},
		"OverTheLimit":    {key + strings.Repeat("\n", maxSize-len(key)+1), errTooLarge.Error()},
		"UnmarkedUTF16LE": {inUTF16(binary.LittleEndian, key), errEncoding.Error()},
		"UnmarkedUTF16BE": {inUTF16(binary.BigEndian, key), errEncoding.Error()},
		"Base64":          {inBase64(key), errBase64.Error()},
		"Base64Wrapped":   {inBase64(key)[:76] + "\n" + inBase64(key)[76:] + "\n", errBase64.Error()},
		"Base64Again":     {inBase64(inBase64("\ufeff" + key)), errBase64.Error()},
		"Token":           {"ya29.abc", errNotJSON.Error()},
		"OtherJSON":       {`{"kind":"Config"}`, errNotAKey.Error()},
		"NoEmail":         {keyFile(t, map[string]any{"client_email": ""}), errNoEmail.Error()},
		"DamagedPEM":      {strings.Replace(key, "MII", "", 1), errBadRSA.Error()},
		"EchoedByShell":   {strings.ReplaceAll(key, `\n`, "\n"), "the JSON is malformed on line 3: store the file that Google issued, unedited"},
		"WrongType":       {keyFile(t, map[string]any{"private_key": 12345}), "a field of the JSON has the wrong type: store the file that Google issued, unedited"},
		"TwoKeys":         {key + key, "more text follows the JSON: store one key file and nothing else"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := parseKey([]byte(tc.content)); err == nil || err.Error() != tc.want {
				t.Errorf("got %v, want %s", err, tc.want)
			}
		})
	}
}

func TestKeyCutAnywhereIsCutShort(t *testing.T) {
	key := keyFile(t, nil)
	for n := 1; n < len(key); n++ {
		if _, err := parseKey([]byte(key[:n] + "\n")); !errors.Is(err, errCutShort) {
			t.Fatalf("cut after %d bytes: got %v", n, err)
		}
	}
}

func TestBadTokensNameTheCause(t *testing.T) {
	for name, tc := range map[string]struct {
		content string
		want    error
	}{
		"Empty":         {"\n", errEmpty},
		"Key":           {keyFile(t, nil), errNotAToken},
		"TwoLines":      {"ya29.abc\r\nX-Other: 1", errNotAToken},
		"Base64":        {inBase64("ya29.abc\n"), errBase64},
		"UnmarkedUTF16": {inUTF16(binary.LittleEndian, "ya29.abc"), errEncoding},
		"Huge":          {strings.Repeat("a", maxSize+1), errTooLarge},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := fixedToken([]byte(tc.content)); !errors.Is(err, tc.want) {
				t.Errorf("got %v, want %v", err, tc.want)
			}
		})
	}
}
