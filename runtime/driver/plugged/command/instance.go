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
	"time"

	hclog "github.com/hashicorp/go-hclog"
	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/connectivity"
	"google.golang.org/grpc/status"

	pb "github.com/hikyakuc/hikyakuc/runtime/internal/pluginpb"
	"github.com/hikyakuc/hikyakuc/runtime/settings"
)

const (
	// callLimit bounds a launch, and each call that is no delivery.
	callLimit = 30 * time.Second
	// endWait is how long a program has to end once it is asked.
	endWait = 2 * time.Second
)

// inherited are the variables of the relay that a plugin gets.
var inherited = strings.Fields("PATH HOME USER LOGNAME TMPDIR TZ LANG LC_ALL LC_CTYPE LC_MESSAGES SSL_CERT_FILE SSL_CERT_DIR " +
	"SYSTEMROOT WINDIR COMSPEC PATHEXT TEMP TMP USERPROFILE")

// An instance is one run of the program.
type instance struct {
	client *goplugin.Client
	conn   *grpc.ClientConn
	born   time.Time
	kill   context.CancelFunc
}

// launch starts the program, and kills it if ctx ends before it is ready.
func launch(ctx context.Context, s settings.Plugin, log *slog.Logger) (*instance, error) {
	running, kill := context.WithCancel(context.Background())
	config, err := configure(exec.CommandContext(running, s.Command, s.Args...), s, log)
	if err != nil {
		kill()
		return nil, err
	}
	l := &instance{client: goplugin.NewClient(config), born: time.Now(), kill: kill}
	ready := make(chan error, 1)
	go func() {
		protocol, err := l.client.Client()
		if err == nil {
			l.conn = protocol.(*goplugin.GRPCClient).Conn
		}
		ready <- err
	}()
	select {
	case err = <-ready:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err == nil {
		return l, nil
	}
	kill()
	l.end()
	if errors.Is(err, goplugin.ErrChecksumsDoNotMatch) {
		return nil, fmt.Errorf("%s does not match sha256, and was not started", s.Command)
	}
	return nil, fmt.Errorf("%s does not start as a plugin: %w", s.Command, err)
}

func configure(cmd *exec.Cmd, s settings.Plugin, log *slog.Logger) (*goplugin.ClientConfig, error) {
	if cmd.Err != nil {
		return nil, cmd.Err
	}
	dieWithParent(cmd)
	for _, name := range inherited {
		if text, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+text)
		}
	}
	cmd.Env = append(cmd.Env, "HIKYAKU_PLUGIN_LOG_LEVEL="+levelOf(log))
	for _, e := range s.Env {
		cmd.Env = append(cmd.Env, e.Name+"="+e.Value)
	}
	config := &goplugin.ClientConfig{
		HandshakeConfig: pb.Handshake, Plugins: pb.Plugins(nil), Cmd: cmd, AllowedProtocols: []goplugin.Protocol{goplugin.ProtocolGRPC},
		AutoMTLS: true, SkipHostEnv: true, StartTimeout: callLimit, Logger: hclog.NewNullLogger(),
		Stderr: &relogger{log: log}, SyncStderr: &relogger{log: log}, SyncStdout: &relogger{log: log},
	}
	if s.SHA256 != "" {
		sum, err := hex.DecodeString(s.SHA256)
		if err != nil || len(sum) != sha256.Size {
			return nil, errors.New("sha256 must be 64 hex digits")
		}
		config.SecureConfig = &goplugin.SecureConfig{Checksum: sum, Hash: sha256.New()}
	}
	return config, nil
}

// ended asks the socket too, since go-plugin sees no exit while a child of the program holds its stderr.
func (l *instance) ended() bool {
	return l.client.Exited() || l.conn.GetState() == connectivity.TransientFailure
}

// end asks the program to end, and kills it if it does not. Alone, go-plugin
// would wait for ever for one that is frozen, and for such a child.
func (l *instance) end() {
	defer l.kill()
	over := make(chan struct{})
	go func() {
		l.client.Kill()
		close(over)
	}()
	select {
	case <-over:
	case <-time.After(endWait):
	}
}

func (l *instance) invoke(ctx context.Context, method string, request, response any) error {
	return l.conn.Invoke(ctx, "/"+pb.Service+"/"+method, request, response, grpc.MaxCallSendMsgSize(pb.MaxBytes), grpc.MaxCallRecvMsgSize(pb.MaxBytes))
}

// ask is invoke within callLimit.
func (l *instance) ask(ctx context.Context, method string, request, response any) error {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	return l.invoke(ctx, method, request, response)
}

func (l *instance) check(ctx context.Context, method, handle string) error {
	answer := new(pb.HealthResponse)
	return cmp.Or(l.invoke(ctx, method, &pb.HandleRequest{Handle: handle}, answer), answer.GetError().Err())
}

// release closes a handle. One that has gone with its process is closed.
func (l *instance) release(method, handle string) error {
	answer := new(pb.CloseResponse)
	if err := l.ask(context.Background(), method, &pb.HandleRequest{Handle: handle}, answer); status.Code(err) == codes.DeadlineExceeded {
		return err
	}
	return answer.GetError().Err()
}
