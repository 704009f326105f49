// Package command runs plugins that are programs, over hashicorp/go-plugin.
//
// One process serves all of a plugin's sources and destinations. If it dies,
// the calls in hand fail as "connect", and the next one starts it again.
package command

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	hclog "github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/hikyakuc/hikyakuc/internal/backoff"
	"github.com/hikyakuc/hikyakuc/runtime/driver"
	"github.com/hikyakuc/hikyakuc/runtime/driver/plugged"
	"github.com/hikyakuc/hikyakuc/runtime/internal/host"
	pb "github.com/hikyakuc/hikyakuc/runtime/internal/pluginpb"
	"github.com/hikyakuc/hikyakuc/runtime/plugin"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const (
	// A process that keeps dying is started again after a backoff between these.
	relaunchWait  = 250 * time.Millisecond
	relaunchLimit = 30 * time.Second
	// callLimit bounds a launch, and each call that is no delivery.
	callLimit = 30 * time.Second
)

// inherited are the variables of the relay that a plugin gets.
var inherited = strings.Fields("PATH HOME USER LOGNAME TMPDIR TZ LANG LC_ALL LC_CTYPE LC_MESSAGES SSL_CERT_FILE SSL_CERT_DIR " +
	"SYSTEMROOT WINDIR COMSPEC PATHEXT TEMP TMP USERPROFILE")

// New returns the provider. After a reload, the next launch has the new arguments and variables.
func New(s settings.Plugin) plugged.Provider {
	return plugged.Provider{Name: s.Name, Load: func(h *driver.Host) (plugin.Plugin, error) {
		if h == nil {
			return plugin.Plugin{}, nil
		}
		p := host.Shared(h.Relay, processKey(s.Name), func() *process { return &process{log: h.Logger.With("plugin", s.Name)} })
		return p.describe(h, s)
	}}
}

type processKey string

type process struct {
	log *slog.Logger

	mu        sync.Mutex
	settings  settings.Plugin
	types     *plugin.Plugin
	current   *life
	deaths    int // in a row
	notBefore time.Time
	closed    bool
}

// A life is one run of the program.
type life struct {
	client *goplugin.Client
	conn   *grpc.ClientConn
	born   time.Time
}

func (p *process) describe(h *driver.Host, s settings.Plugin) (plugin.Plugin, error) {
	p.mu.Lock()
	p.settings = s
	known := p.types
	p.mu.Unlock()
	if known != nil {
		return *known, nil
	}
	h.OnExit(p.stop)
	answer := new(pb.DescribeResponse)
	l, err := p.alive()
	if err == nil {
		err = l.ask("Describe", new(pb.DescribeRequest), answer)
	}
	if err != nil {
		return plugin.Plugin{}, err
	}
	types := new(plugin.Plugin)
	for _, kind := range answer.GetKinds() {
		if kind.GetRole() == pb.Role_ROLE_SOURCE {
			types.Sources = append(types.Sources, typeOf(kind, p.openSource))
		} else if kind.GetRole() == pb.Role_ROLE_SINK {
			types.Destinations = append(types.Destinations, typeOf(kind, p.openDestination))
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.types = types
	return *types, nil
}

func typeOf[T any](kind *pb.Kind, open func(kind string, c plugin.Config) (T, error)) plugin.Type[T] {
	return plugin.Type[T]{
		Name: kind.GetName(), Description: kind.GetDescription(), OptionsSchema: kind.GetOptionsSchemaJson(),
		Open: func(c plugin.Config) (T, error) { return open(kind.GetName(), c) },
	}
}

// alive returns the running program, which it starts if it may.
func (p *process) alive() (*life, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if l := p.current; l != nil && !l.client.Exited() {
		return l, nil
	} else if l != nil {
		p.log.Warn("the plugin has ended")
		if l.client.Kill(); time.Since(l.born) > relaunchLimit { // Kill also removes its socket
			p.deaths = 0
		}
		p.current = nil
	}
	if wait := time.Until(p.notBefore); wait > 0 || p.closed {
		return nil, &driver.Error{Tags: []string{"connect"}, RetryAfter: wait, Err: errors.New("the plugin is not running")}
	}
	l, err := p.launch()
	if p.current = l; p.types != nil {
		p.deaths++
		p.notBefore = time.Now().Add(backoff.Wait(p.deaths, relaunchWait, relaunchLimit, "none"))
	}
	return l, err
}

func (p *process) launch() (*life, error) {
	s := &p.settings
	cmd := exec.Command(s.Command, s.Args...)
	if cmd.Err != nil {
		return nil, cmd.Err
	}
	dieWithParent(cmd)
	for _, name := range inherited {
		if text, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+text)
		}
	}
	cmd.Env = append(cmd.Env, "HIKYAKU_PLUGIN_LOG_LEVEL="+levelOf(p.log))
	for _, e := range s.Env {
		cmd.Env = append(cmd.Env, e.Name+"="+e.Value)
	}
	config := &goplugin.ClientConfig{
		HandshakeConfig: pb.Handshake, Plugins: pb.Plugins(nil), Cmd: cmd, AllowedProtocols: []goplugin.Protocol{goplugin.ProtocolGRPC},
		AutoMTLS: true, SkipHostEnv: true, StartTimeout: callLimit, Logger: hclog.NewNullLogger(),
		Stderr: &relogger{log: p.log}, SyncStderr: &relogger{log: p.log}, SyncStdout: &relogger{log: p.log},
	}
	if s.SHA256 != "" {
		sum, err := hex.DecodeString(s.SHA256)
		if err != nil || len(sum) != sha256.Size {
			return nil, errors.New("sha256 must be 64 hex digits")
		}
		config.SecureConfig = &goplugin.SecureConfig{Checksum: sum, Hash: sha256.New()}
	}
	client := goplugin.NewClient(config)
	protocol, err := client.Client()
	if err != nil {
		if client.Kill(); errors.Is(err, goplugin.ErrChecksumsDoNotMatch) {
			return nil, fmt.Errorf("%s does not match sha256, and was not started", s.Command)
		}
		return nil, fmt.Errorf("%s does not start as a plugin: %w", s.Command, err)
	}
	return &life{client, protocol.(*goplugin.GRPCClient).Conn, time.Now()}, nil
}

// stop asks the program to end, and kills it after 2s.
func (p *process) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed = true; p.current != nil {
		p.current.client.Kill()
	}
}

func (l *life) invoke(ctx context.Context, method string, request, response any) error {
	return l.conn.Invoke(ctx, "/"+pb.Service+"/"+method, request, response, grpc.MaxCallSendMsgSize(pb.MaxBytes), grpc.MaxCallRecvMsgSize(pb.MaxBytes))
}

// ask is invoke within callLimit.
func (l *life) ask(method string, request, response any) error {
	ctx, cancel := context.WithTimeout(context.Background(), callLimit)
	defer cancel()
	return l.invoke(ctx, method, request, response)
}

func (l *life) check(ctx context.Context, method, handle string) error {
	answer := new(pb.HealthResponse)
	return cmp.Or(l.invoke(ctx, method, &pb.HandleRequest{Handle: handle}, answer), answer.GetError().Err())
}

// release closes a handle. One that has gone with its process is closed.
func (l *life) release(method, handle string) error {
	answer := new(pb.CloseResponse)
	if err := l.ask(method, &pb.HandleRequest{Handle: handle}, answer); status.Code(err) == codes.DeadlineExceeded {
		return err
	}
	return answer.GetError().Err()
}
