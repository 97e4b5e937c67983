local cuda = require("cuda")
local support = require("spec.support")
local with_formats = require("spec.support.formats")

local fails = support.fails

-- Smooth frames that differ from each other, and from their mirror images.
local function frames_of(count, height, width)
  local slope = cuda.linspace(0, 1, width) * cuda.linspace(0.3, 1, height):reshape({ -1, 1 })
  return cuda.image.colorize(slope * cuda.linspace(0.2, 1, count):reshape({ -1, 1, 1 }), { min = 0, max = 1 })
end

local function assert_near(expected, found)
  assert.same({ expected.shape, "u8x3" }, { found.shape, found.dtype })
  local errors = (found:split_lanes():astype("f32") - expected:split_lanes()):abs():mean({ 2, 3, 4 })
  assert.is_true(errors:max() < 4, tostring(errors))
end

local function ffmpeg(folder, words)
  support.prints("", support.shell(("cd %s && ffmpeg -nostdin -v error -y %s"):format(folder.path, words)))
end

-- Runs code with a script in place of ffmpeg.
local function with_stand_in(kind, folder, script, code)
  support.write(folder / "ffmpeg", "#!/bin/sh\n" .. script)
  os.execute("chmod +x " .. folder / "ffmpeg")
  return support.run(kind, code, ("PATH=%s:$PATH"):format(folder.path))
end

support.each_device("a video", function(kind)
  local it_with_ffmpeg = with_formats("mp4", it)

  for extension, shape in pairs({ mp4 = { 48, 64 }, mov = { 33, 47 }, webm = { 33, 48 }, gif = { 33, 47 } }) do
    it_with_ffmpeg("in " .. extension .. " has the frames that were written, under any name", function()
      local folder <close> = support.folder()
      local path, frames = folder / ("-i $(x) %d:a." .. extension), frames_of(7, table.unpack(shape))
      local writer <close> = cuda.writer(path, { rate = 12.5 })
      writer
        :write(frames[1])
        :write(frames:slice({ 2, 3 }):split_lanes())
        :write(frames:slice({ 4, -1 }):astype("f32x3") / 255)
      assert.matches("7 frames so far", tostring(writer))
      assert.equal("", folder())
      writer:close()
      local info, sizes = cuda.info(path), {}
      assert.same({ frames.shape, 12.5 }, { info.shape, info.rate })
      for chunk, first in cuda.chunks(path, { rows = 3 }) do
        assert_near(frames:slice({ first, first + #chunk - 1 }), chunk)
        sizes[#sizes + 1] = #chunk
      end
      assert.same({ 3, 3, 1 }, sizes)
      local bytes = support.read(path)
      for _, length in ipairs({ 0, #bytes // 2, #bytes * 9 // 10 }) do
        fails("cannot read the string", cuda.decode, bytes:sub(1, length), { format = info.format })
      end
    end)
  end

  it_with_ffmpeg("is what ffmpeg itself reads and writes: exact, upright, and each frame once", function()
    local folder <close> = support.folder()
    local frames = frames_of(5, 32, 48)
    cuda.save(folder / "ours.mp4", frames)
    ffmpeg(folder, "-i ours.mp4 -pix_fmt rgb24 -f rawvideo ours.raw")
    assert_near(frames, cuda.load(folder / "ours.raw", { dtype = "u8x3", shape = frames.shape }))
    cuda.save(folder / "in.raw", frames)
    ffmpeg(
      folder,
      "-f rawvideo -pix_fmt rgb24 -s 48x32 -i in.raw -vf setpts=N*N/TB/5 -fps_mode vfr -c:v png uneven.mov"
    )
    assert.equal(frames:bytes(), cuda.load(folder / "uneven.mov"):bytes())
    -- The track's matrix, which is the second in the file, gets a phone's quarter turn.
    local IDENTITY, TURNED =
      (">i4i4i4i4i4"):pack(1 << 16, 0, 0, 0, 1 << 16), (">i4i4i4i4i4"):pack(0, 1 << 16, 0, -(1 << 16), 0)
    local bytes = support.read(folder / "uneven.mov")
    local first, last = bytes:find(IDENTITY, (bytes:find("tkhd")), true)
    local turned = cuda.decode(bytes:sub(1, first - 1) .. TURNED .. bytes:sub(last + 1), { format = "mp4" })
    assert.equal(frames:transpose(2, 3):flip(3):bytes(), turned:bytes())
  end)

  it_with_ffmpeg("is never a playlist of other files", function()
    local folder <close> = support.folder()
    cuda.save(folder / "secret.mp4", frames_of(2, 16, 16))
    support.write(folder / "list.mp4", "ffconcat version 1.0\nfile secret.mp4\n")
    fails("list.mp4: ffmpeg says: ", cuda.load, folder / "list.mp4")
  end)

  it_with_ffmpeg(
    "refuses a wrong chunk and goes on, and leaves the old file and no process if it is given up",
    function()
      local folder <close> = support.folder()
      local path = support.write(folder / "a.mp4", "old")
      local writer = cuda.writer(path):write(frames_of(2, 16, 16))
      fails("frames are {16, 16}, and the chunk's are {16, 18}", writer.write, writer, frames_of(2, 16, 18))
      fails("cuda.image.colorize", writer.write, writer, cuda.ones({ 16, 16 }))
      local children = "cat /proc/$PPID/task/*/children | xargs -I {} -d ' ' cat /proc/{}/comm 2>&-"
      assert.matches("ffmpeg", (support.shell(children)))
      writer:write(frames_of(2, 16, 16)):free()
      assert.is_nil(support.shell(children):find("ffmpeg"))
      fails("at least one frame", writer.close, cuda.writer(path))
      fails("limit of 50", cuda.writer, folder / "a.gif", { rate = 60 })
      assert.same({ "old", "a.mp4\n" }, { support.read(path), folder() })
    end
  )

  it("gives ffmpeg's reason when that fails, at the start or at the end, and keeps the old file", function()
    local folder <close> = support.folder()
    local path = support.write(folder / "a.mp4", "old")
    local code = ("print(pcall(cuda.save, %q, cuda.zeros({ 9, 1000, 1000 }, 'u8x3')))"):format(path)
    for reason, script in pairs({
      ["ffmpeg says: Unknown encoder"] = "echo '[out @ 0x1] Unknown encoder.' >&2; exit 1",
      ["ffmpeg says: No space"] = "cat >/dev/null; echo half >&3; echo No space >&2",
      ["ffmpeg failed: it was ended by signal 9"] = "cat >/dev/null; kill -9 $$",
    }) do
      local printed, status = with_stand_in(kind, folder, script, code)
      assert.same({ "cannot write " .. path .. ": " .. reason, 0 }, { printed:match("cannot[^\n]*"), status })
      assert.equal("old", support.read(path))
    end
  end)

  it("says what to install", function()
    local code = "require('cuda.support.system').program = function() end cuda.writer('a.mp4')"
    assert.matches("needs the program ffmpeg", (support.run(kind, code)))
  end)
end)
