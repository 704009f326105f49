package generative

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hikyakuc/hikyakuc/runtime/internal/chat"
)

// NoSignature is what Gemini accepts in place of the signature of a call that it did not make, or that lost it.
const NoSignature = "skip_thought_signature_validator"

// fit returns a copy of r that the model accepts, and the keys that had to go. What a
// model refuses follows from its name, since any compatible server may stand before it.
func (d Dialect) fit(name string, r *chat.Request) (fitted *chat.Request, dropped []string) {
	fitted, name = new(*r), strings.ToLower(name)
	fitted.Messages = slices.Clone(r.Messages)
	if strings.HasPrefix(name, "anthropic/") || strings.Contains(name, "claude") {
		dropped = fitClaudeSampling(name, fitted)
	}
	if strings.HasPrefix(name, "googleai/") || strings.Contains(name, "gemini") {
		orderResults(fitted.Messages)
		if !strings.Contains(name, "gemini-1") && !strings.Contains(name, "gemini-2") {
			signCalls(fitted.Messages)
		}
	}
	if d.Fit != nil {
		d.Fit(fitted)
	}
	if d.NeedsTurn && !slices.ContainsFunc(fitted.Messages, isTurn) {
		for i := range fitted.Messages {
			fitted.Messages[i].Role = chat.User
		}
	}
	return fitted, dropped
}

func isTurn(m chat.Message) bool {
	return m.Role != chat.System && (m.Calls != nil || slices.ContainsFunc(m.Parts, func(p chat.Part) bool { return p.Text != "" || p.URL != "" }))
}

var claudeVersion = regexp.MustCompile(`claude-[a-z]+-(\d)(?:[-.](\d))?\b`)

// fitClaudeSampling leaves one of temperature and top_p, or for a model after 4.6, neither.
func fitClaudeSampling(name string, r *chat.Request) (dropped []string) {
	version := 0
	if match := claudeVersion.FindStringSubmatch(name); match != nil {
		version, _ = strconv.Atoi(match[1] + cmp.Or(match[2], "0")) // both are digits
	}
	neither := version > 46
	both := r.Temperature != nil && r.TopP != nil
	// A temperature of 1 asks for nothing.
	if r.Temperature != nil && neither || both && (r.PrefersTopP || *r.Temperature == 1) {
		r.Temperature, dropped = nil, append(dropped, "temperature")
	}
	if r.TopP != nil && (neither || r.Temperature != nil) {
		r.TopP, dropped = nil, append(dropped, "top_p")
	}
	return dropped
}

// signCalls gives the first call of each turn a signature, without which Gemini 3 refuses the request.
func signCalls(messages []chat.Message) {
	for i := range messages {
		if m := &messages[i]; m.Calls != nil && m.Calls[0].Signature == "" {
			m.Calls = slices.Clone(m.Calls)
			m.Calls[0].Signature = NoSignature
		}
	}
}

// orderResults puts results in the order of their calls, by which Gemini pairs those of one tool.
func orderResults(messages []chat.Message) {
	for i, m := range messages {
		if len(m.Calls) < 2 {
			continue
		}
		position := map[string]int{}
		for n, call := range m.Calls {
			position[call.ID] = n
		}
		end := i + 1
		for end < len(messages) && messages[end].Role == chat.Result {
			end++
		}
		slices.SortStableFunc(messages[i+1:end], func(a, b chat.Message) int { return position[a.CallID] - position[b.CallID] })
	}
}

// takeBlankStops removes the stop sequences of r that are only white space, and returns them.
func takeBlankStops(r *chat.Request) (blank []string) {
	var others []string
	for _, stop := range r.Stop {
		if strings.TrimSpace(stop) != "" {
			others = append(others, stop)
		} else if stop != "" {
			blank = append(blank, stop)
		}
	}
	r.Stop = others
	return blank
}

// cutAt ends a at the first of the stop sequences.
func cutAt(a *chat.Answer, stops []string) {
	for _, stop := range stops {
		if before, _, found := strings.Cut(a.Text, stop); found {
			a.Text, a.Calls, a.Finish = before, nil, chat.Stop
		}
	}
}
